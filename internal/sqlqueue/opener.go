package sqlqueue

import (
	"context"
	"sync"

	"github.com/rove-agents/rove/internal/sqldb"
)

// Opener opens a node's queues when they are first needed. Its fields are set before that.
type Opener struct {
	// Source has neither a file nor a URL if the node has no database.
	Source sqldb.Source
	// Away, if set, says why a test has taken the database away, or returns nil.
	Away func() error

	mu     sync.Mutex
	store  *Store
	closed bool
}

// Exists reports whether there is a database to open.
func (o *Opener) Exists() bool { return o.Source.File != "" || o.Source.URL != "" }

// Open returns the queues. It does not hold its lock while it connects, so that each
// caller waits only for as long as its context says.
func (o *Opener) Open(ctx context.Context) (*Store, error) {
	if o.Away != nil {
		if err := o.Away(); err != nil {
			return nil, err
		}
	}
	s, err := o.adopt(nil)
	if err != nil || s != nil {
		return s, err
	}
	db, err := sqldb.Open(ctx, o.Source, sqldb.Options{Keyed: true})
	if err != nil {
		return nil, err
	}
	if s, err = o.adopt(db); s == nil || s.db != db {
		_ = db.Close() // nothing was written
	}
	return s, err
}

// Find is [Opener.Open] for one who only looks: it returns nil if the database has yet to be created.
func (o *Opener) Find(ctx context.Context) (*Store, error) {
	open, err := o.adopt(nil)
	if err != nil || !o.Exists() {
		return nil, err
	}
	if open == nil {
		if present, err := sqldb.Present(ctx, o.Source); err != nil || !present {
			return nil, err
		}
	}
	return o.Open(ctx)
}

func (o *Opener) adopt(db *sqldb.DB) (*Store, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil, sqldb.ErrClosed
	}
	if o.store == nil && db != nil {
		o.store = New(db)
	}
	return o.store, nil
}

// Close closes the database, if it was opened.
func (o *Opener) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed = true; o.store == nil {
		return nil
	}
	return o.store.db.Close()
}
