package society

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rove-agents/rove/internal/atomicfile"
)

const (
	storeFile = "config.json"
	// sqlMarker is in the folder of a node whose store is in the database.
	sqlMarker     = "config.in-database"
	maxStoreBytes = 1 << 30
)

// fileBackend rewrites config.json for each change.
type fileBackend struct {
	path string
	lock *os.File
}

func openFile(folder string) (backend, error) {
	marker := filepath.Join(folder, sqlMarker)
	if _, err := os.Stat(marker); err == nil {
		return nil, fmt.Errorf("the node's configuration is in the database; give --store sql, or delete %s to start without the edits made there", marker)
	}
	lock, err := lockFolder(folder)
	if err != nil {
		return nil, err
	}
	// A kill in mid-write leaves a draft, which only takes up room.
	files, _ := os.ReadDir(folder)
	for _, f := range files {
		if strings.HasPrefix(f.Name(), "."+storeFile+".") {
			_ = os.Remove(filepath.Join(folder, f.Name()))
		}
	}
	return &fileBackend{filepath.Join(folder, storeFile), lock}, nil
}

func (f *fileBackend) load(context.Context) (*state, error) { return readStoreFile(f.path) }

func readStoreFile(path string) (*state, error) {
	const remedy = "restore it, or delete it to start from the society file alone"
	if info, err := os.Stat(path); err == nil && info.Size() > maxStoreBytes {
		return nil, fmt.Errorf("%s is damaged: it is larger than %d MiB; %s", path, maxStoreBytes>>20, remedy)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the stored configuration: %w", err)
	}
	return decodeState(data, path, remedy)
}

func (f *fileBackend) save(_ context.Context, s *state) error {
	data := s.encode()
	if len(data) > maxStoreBytes {
		return fmt.Errorf("save %s: it would be larger than %d MiB", f.path, maxStoreBytes>>20)
	}
	return atomicfile.Write(f.path, data, 0o600)
}

func (f *fileBackend) close() error { return f.lock.Close() }
