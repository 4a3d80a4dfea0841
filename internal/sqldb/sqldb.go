// Package sqldb is a society's database: an SQLite file that the processes of one
// machine share, or a schema in PostgreSQL.
//
// It creates and migrates Rove's tables, refuses a database that it must not
// write to, and bounds every wait. Statements number their arguments $1, $2, … in
// both dialects, and are prepared once for each connection.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/filelock"
)

// Causes that callers may want to tell apart.
var (
	ErrDamaged = errors.New("it is damaged")
	ErrForeign = errors.New("it belongs to someone else")
	ErrNewer   = errors.New("it was written by a newer version of Rove")
	ErrLocked  = errors.New("it is locked")
	ErrInUse   = filelock.ErrHeld
	ErrClosed  = errors.New("it is closed")
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
)

// Options adjust a [DB]. The zero value is ready for use.
type Options struct {
	// Keyed promises that every statement has an index made for it. PostgreSQL then
	// plans each once and follows the index, in its order. Otherwise a plan made
	// for a small table may go on scanning it when it has grown.
	Keyed bool

	limits limits
}

// limits bound the waits.
type limits struct {
	lock    time.Duration // for a lock
	idle    time.Duration // of PostgreSQL for a client in a transaction; less than lock, so that a waiter outlasts it
	connect time.Duration
	silence time.Duration // for PostgreSQL to take or send another byte
}

func (l limits) orDefault() limits {
	if l != (limits{}) {
		return l
	}
	return limits{lock: 5 * time.Second, idle: 3 * time.Second, connect: 5 * time.Second, silence: 10 * time.Second}
}

// DB is an open database. It is safe for concurrent use, and reconnects by itself.
// A write that returns nil is on disk; one that fails may be there too.
type DB struct {
	source   Source
	engine   engine
	prefix   string // of Rove's tables
	id       uint64
	expanded sync.Map
	closed   atomic.Bool
}

// An engine is what differs between the dialects.
type engine interface {
	// run gives f a connection, and does so again if f has lost a race for a lock.
	run(ctx context.Context, a access, f func(runner) error) error
	// lend begins a transaction that outlives the call.
	lend(ctx context.Context) (loan, error)
	close() error
}

type access uint8

const (
	readOne  access = iota // statement
	writeOne               // statement
	readTx
	writeTx
)

type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Open connects, and creates or migrates Rove's tables. Any number of processes
// may do so at once. After [ErrDamaged], [ErrForeign] or [ErrNewer] the database is
// as it was. The context governs only this call.
func Open(ctx context.Context, source Source, options Options) (*DB, error) {
	db := &DB{source: source, prefix: source.prefix()}
	options.limits = options.limits.orDefault()
	var err error
	if db.Dialect() == Postgres {
		db.engine, err = openPostgres(source.URL, options)
	} else {
		db.engine, err = openSQLite(ctx, source, options.limits)
	}
	if err != nil {
		return nil, db.explain(err)
	}
	if err := db.migrate(ctx); err != nil {
		return nil, db.explain(errors.Join(err, db.engine.close()))
	}
	return db, nil
}

// ID returns a random number, never 0, that the database was given when it was
// created. A backup has the same.
func (db *DB) ID() uint64 { return db.id }

// Dialect says which SQL the database speaks.
func (db *DB) Dialect() Dialect { return db.source.dialect() }

// Expand turns each "rove.x" in a statement into the name of this society's table x.
// It remembers its results, so give it constants.
func (db *DB) Expand(query string) string {
	expanded, ok := db.expanded.Load(query)
	if !ok {
		expanded = strings.ReplaceAll(query, "rove.", db.prefix)
		db.expanded.Store(query, expanded)
	}
	return expanded.(string)
}

// Close ends the calls that are waiting, and refuses later ones. It waits for
// those that SQLite is executing.
func (db *DB) Close() error {
	if db.closed.Swap(true) {
		return nil
	}
	if err := db.engine.close(); err != nil {
		return fmt.Errorf("close database %s: %w", db.source, err)
	}
	return nil
}

// explain names the place of an error.
func (db *DB) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case db.closed.Load():
		err = ErrClosed
	}
	return fmt.Errorf("database %s: %w", db.source, err)
}
