package queue

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

// Env is what the queues of one node share. Its fields are set before any runs.
type Env struct {
	// MessageLimit returns the node's limits.message.
	MessageLimit func() int64
	Logger       *slog.Logger
	// Source has neither a file nor a URL if the node has no database.
	Source sqldb.Source
	// Away, if set, says why a test has taken the database away, or returns nil.
	Away func() error

	mu     sync.Mutex
	db     *sqldb.DB
	rows   *sqlqueue.Store
	closed bool
}

// refusal is why the node can never run a durable queue, or nil.
func (e *Env) refusal() error {
	if e.Source.File == "" && e.Source.URL == "" {
		return fault.Refused.New("the queue is durable, and its node has no database: set the society's database, or give the nodes one data folder")
	}
	return nil
}

// open returns a queue's table. The lock is not held while it connects, so that
// each caller waits only for as long as its context says.
func (e *Env) open(ctx context.Context, name string) (table, error) {
	if err := e.refusal(); err != nil {
		return table{}, err
	}
	if e.Away != nil {
		if err := e.Away(); err != nil {
			return table{}, err
		}
	}
	t, err := e.adopt(nil, name)
	if err != nil || t.db != nil {
		return t, err
	}
	db, err := sqldb.Open(ctx, e.Source, sqldb.Options{Keyed: true})
	if err != nil {
		return table{}, err
	}
	if t, err = e.adopt(db, name); t.db != db {
		_ = db.Close() // nothing was written
	}
	return t, err
}

func (e *Env) adopt(db *sqldb.DB, name string) (table, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return table{}, sqldb.ErrClosed
	}
	if e.db == nil && db != nil {
		e.db, e.rows = db, sqlqueue.NewWithClock(db, time.Now)
	}
	return table{e.db, e.rows, name}, nil
}

// Close closes the database, if it was opened.
func (e *Env) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed = true; e.db == nil {
		return nil
	}
	return e.db.Close()
}
