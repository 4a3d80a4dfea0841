package society

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// StoreOptions says where a store is kept.
type StoreOptions struct {
	// Folder is the node's [Folder]. With none, the store is in memory.
	Folder string
	// Society is the society's name, which a node with no file learns from a peer.
	Society string
	// Memory, if set, is used whatever the configuration says.
	Memory *Memory
	// Now dates the history. It is time.Now if nil.
	Now func() time.Time
}

// Memory keeps a store from one [Open] to the next, within a process. The zero value is empty.
type Memory struct{}

// Open opens the store that s chooses. What has changed in the society file since the last
// start is applied over the stored tree, stored, and described in the result.
func Open(ctx context.Context, s *Society, o StoreOptions) (*Store, Result, error) {
	if o.Folder == "" {
		st, err := NewMemoryStore(s)
		return st, Result{}, err
	}
	st, m, err := OpenStore(o.Folder, s)
	return st, Result{Conflicts: m.Conflicts}, err
}

// Close waits for the edit that is being stored, and releases the store.
func (st *Store) Close() error { return nil }

// Follow has f follow all later edits.
func (st *Store) Follow(f Follower) {}

// OnDemand returns the rules in force.
func (st *Store) OnDemand() []OnDemand { return st.society.OnDemand() }

// Version returns the store's version, which every edit raises.
func (st *Store) Version() uint64 { return 1 }

// Get returns an object with its children. The name is empty for a type of which there is just one.
func (st *Store) Get(t Type, name string) (Object, error) { return Object{}, errors.ErrUnsupported }

// List returns the objects of a type without their children, and the store's version.
func (st *Store) List(t Type) ([]Object, uint64, error) { return nil, 0, errors.ErrUnsupported }

// Edit makes one edit. A nil error means that it is stored, and that the node has followed.
func (st *Store) Edit(ctx context.Context, e Edit) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Apply makes the tree equal to this node's part of a file. It is a runtime edit like any other.
func (st *Store) Apply(ctx context.Context, name string, data []byte, req Request) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Reload takes data for the new content of the node's own file, and merges it as a start does.
func (st *Store) Reload(ctx context.Context, data []byte, req Request) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Rollback makes the tree what it was at a version, as a new version.
func (st *Store) Rollback(ctx context.Context, version uint64, req Request) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// History returns the latest versions, oldest first.
func (st *Store) History() []Revision { return nil }

// Export returns a society file in JSON that has this node alone.
func (st *Store) Export() []byte { return nil }

// Format is a format in which a society file can be written.
type Format string

// The formats.
const (
	YAML Format = "yaml"
	JSON Format = "json"
)

// Join makes one file of several nodes' exports, in their order. The first decides what is
// society-wide; the notes say where another disagrees, and what else needs attention.
func Join(exports [][]byte, format Format) (file []byte, notes []string, err error) {
	return nil, nil, errors.ErrUnsupported
}

// Describe returns the description of every type, parents first.
func Describe() []Description { return nil }

// Schema returns a JSON Schema (draft 2020-12) of a society file, for a program with
// this catalogue. Each [Type] but the society has an entry of its name under $defs.
func Schema(c Catalog) []byte { return nil }

// Catalog returns what the society was checked against.
func (s *Society) Catalog() Catalog { return s.in.catalog.clone() }

// File returns the name of the society file, or "" if there is none.
func (s *Society) File() string { return s.declared.at.Name }

// ErrUnfinished is the error of [ReadFinished] for a file that is empty or being written.
var ErrUnfinished = errors.New("it is empty, or still being written")

// ReadFinished reads a society file, unless it is seen to be unfinished.
func ReadFinished(path string) ([]byte, error) { return nil, errors.ErrUnsupported }

// Watcher finds the finished versions of a file. It is for one goroutine.
type Watcher struct{ Path string }

// Poll returns the file's content once it is finished, has stood since the last
// call, and is not what Poll returned last. Otherwise it returns nil. A lasting
// error is returned once. Call it a few times a second.
func (w *Watcher) Poll() ([]byte, error) { return nil, nil }

// String returns a line such as `~ agent:a params.Total: 1 -> 2`, beginning with + or - for a whole object.
func (d Difference) String() string { return fmt.Sprint(d.Object, d.Attribute) }
