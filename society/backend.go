package society

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rove-agents/rove/internal/filelock"
)

// The values of the key store.
const (
	fileStore   = "file"
	sqlStore    = "sql"
	memoryStore = "memory"
)

// backend keeps one node's state, for one opening at a time.
type backend interface {
	// load returns nil if nothing has been saved.
	load(ctx context.Context) (*state, error)
	// save replaces what is kept, wholly or not at all. nil means that it lasts.
	save(ctx context.Context, s *state) error
	close() error
}

func openBackend(ctx context.Context, s *Society, o StoreOptions) (backend, error) {
	switch kind := s.resolved.text("store"); {
	case o.Memory != nil:
		return o.Memory.open(), nil
	case kind == sqlStore && o.Folder == "":
		return nil, errors.New("the sql store needs a data folder; give one, or choose the memory store")
	case kind == memoryStore || o.Folder == "":
		return new(Memory).open(), nil
	case kind == sqlStore:
		return openSQL(ctx, s, o)
	}
	return openFile(o.Folder)
}

// lockFolder keeps other processes from the store of a folder, of whatever kind it is.
func lockFolder(folder string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("open the configuration store: %w", err)
	}
	lock, err := filelock.Lock(filepath.Join(folder, "config.lock"), true)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("%s is in use by another process; stop that node, or give this one another name or data folder", folder)
	}
	return lock, err
}

var errSuperseded = errors.New("the configuration store has been opened again elsewhere")

// Memory keeps a store from one [Open] to the next, within a process. Opening it
// ends the writes of the store before, as a crash would. The zero value is empty.
type Memory struct {
	mu     sync.Mutex
	kept   *state
	writer *memoryBackend
}

type memoryBackend struct{ *Memory }

func (m *Memory) open() *memoryBackend {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writer = &memoryBackend{m}
	return m.writer
}

// load goes through the stored form, so that variables are expanded anew.
func (m *memoryBackend) load(context.Context) (*state, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept == nil {
		return nil, nil
	}
	return decodeState(m.kept.encode(), "the stored configuration", "use a new one")
}

func (m *memoryBackend) save(_ context.Context, s *state) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.writer != m {
		return errSuperseded
	}
	m.kept = s
	return nil
}

func (m *memoryBackend) close() error { return nil }
