package vault

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/sqldb"
)

// maxBatch is the most bytes that several writes or claims may have in one
// transaction. A larger call is split, so that it neither keeps SQLite's other
// writers waiting too long nor passes PostgreSQL's limit for a message.
const maxBatch = 128 << 20

// NewSQL returns a vault in SQLite or PostgreSQL. It touches nothing until Open.
func NewSQL(source sqldb.Source) Vault {
	life, end := context.WithCancel(context.Background())
	return &sqlVault{source: source, life: life, end: end}
}

// IsEmpty reports whether a database is known to hold no durable agent.
func IsEmpty(ctx context.Context, source sqldb.Source) bool {
	db, err := sqldb.Open(ctx, source, sqldb.Options{})
	if err != nil {
		return false
	}
	defer func() { _ = db.Close() }() // nothing was written
	var rows int
	return db.Query(ctx, sqldb.Into(&rows), db.Expand(`SELECT 1 FROM rove.agents LIMIT 1`)) == nil && rows == 0
}

type sqlVault struct {
	source  sqldb.Source
	life    context.Context
	end     context.CancelFunc
	opening sync.Mutex
	open    atomic.Pointer[store]
}

// store is an open database. Both dialects read it with the same statements.
type store struct {
	db *sqldb.DB
	dialect
}

// A dialect writes in the way that is fastest for its database.
type dialect interface {
	// write stores, in one transaction, those of the writes that follow their rows'
	// last. It returns their incarnations.
	write(writes []Write) (done []uint64, err error)
	// take records a beat and, in the same transaction, carries out the grants and
	// creates the seeds that still can be. It returns their incarnations.
	take(by Owner, grants []grant, seeds []Row) (done []uint64, err error)
	// phrase fills in a shared statement's "IN $1", "IN $2" and "now()".
	phrase(query string) string
	// set makes the argument of an IN from a []int64 or a []string.
	set(values any) any
}

// background governs statements. Closing the database ends them at less cost than a context would.
var background = context.Background()

func (v *sqlVault) Open() (uint64, error) {
	v.opening.Lock()
	defer v.opening.Unlock()
	if v.life.Err() != nil {
		return 0, errClosed
	}
	if s := v.open.Load(); s != nil {
		return s.db.ID(), nil
	}
	db, err := sqldb.Open(v.life, v.source, sqldb.Options{Keyed: true})
	if err != nil {
		return 0, err
	}
	s := &store{db: db, dialect: sqlite{db}}
	if db.Dialect() == sqldb.Postgres {
		s.dialect = postgres{db}
	}
	v.open.Store(s)
	return db.ID(), nil
}

func (v *sqlVault) Close() error {
	v.end()
	v.opening.Lock()
	defer v.opening.Unlock()
	if s := v.open.Swap(nil); s != nil {
		return s.db.Close()
	}
	return nil
}

func (v *sqlVault) store() (*store, error) {
	if s := v.open.Load(); s != nil {
		return s, nil
	}
	if v.life.Err() != nil {
		return nil, errClosed
	}
	return nil, errNotOpen
}

func (v *sqlVault) Commit(writes []Write) ([]bool, error) {
	s, err := v.store()
	if err == nil {
		err = checkWrites(writes)
	}
	if err != nil {
		return nil, err
	}
	stored := make([]bool, 0, len(writes))
	for batch := range batches(writes, func(w *Write) int { return len(w.State) + len(w.Data) }) {
		if stored, err = s.commit(stored, batch); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// commit appends the results of the writes to stored.
func (s *store) commit(stored []bool, writes []Write) ([]bool, error) {
	done, err := s.write(writes)
	if err != nil {
		return nil, err
	}
	if len(done) == len(writes) {
		for range writes {
			stored = append(stored, true)
		}
		return stored, nil
	}
	// The rest were fenced, or stored before. Only a later statement can tell: the
	// first may have waited for that very commit, and its snapshot would not show it.
	isDone := setOf(done)
	var rest []int64
	for _, w := range writes {
		if !isDone[w.Incarnation] {
			rest = append(rest, int64(w.Incarnation))
		}
	}
	found, err := s.look(rest, nil)
	if err != nil {
		return nil, err
	}
	for _, w := range writes {
		h := found.byIncarnation[w.Incarnation]
		stored = append(stored, isDone[w.Incarnation] || h == nil && w.Fate == Delete || h != nil && w.repeats(h.Epoch, h.Commits))
	}
	return stored, nil
}

// batches splits items at maxBatch.
func batches[T any](items []T, size func(*T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		start, total := 0, 0
		for i := range items {
			n := size(&items[i])
			if total += n; total > maxBatch && i > start {
				if !yield(items[start:i]) {
					return
				}
				start, total = i, n
			}
		}
		if start < len(items) {
			yield(items[start:])
		}
	}
}

func setOf(incarnations []uint64) map[uint64]bool {
	set := make(map[uint64]bool, len(incarnations))
	for _, incarnation := range incarnations {
		set[incarnation] = true
	}
	return set
}
