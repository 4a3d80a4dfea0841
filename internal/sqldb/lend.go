package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

var errEndedEarly = errors.New("an error or a statement has ended the transaction early")

// Lent is a transaction in which an application runs its own statements, and Rove
// then adds some. On SQLite it holds up all other writers while it lasts.
type Lent struct {
	// App must not be committed or rolled back but through the Lent.
	App *sql.Tx

	db     *DB
	ctx    context.Context
	own    runner
	permit func()
	watch  func() bool

	mu      sync.Mutex
	release func() // nil once it has ended
}

// loan is what an engine hands over for a [Lent].
type loan struct {
	tx  *sql.Tx
	own runner
	// permit, if set, must be called before anything can be committed.
	permit  func()
	release func()
}

// Lend begins a transaction, which is rolled back when ctx ends. That must be
// before the database is closed.
func (db *DB) Lend(ctx context.Context) (*Lent, error) {
	loan, err := db.engine.lend(ctx)
	if err != nil {
		return nil, db.explain(err)
	}
	l := &Lent{App: loan.tx, db: db, ctx: ctx, own: loan.own, permit: loan.permit, release: loan.release}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watch = context.AfterFunc(ctx, l.Rollback)
	return l, nil
}

// Commit runs f in the transaction, and commits it if f returns nil.
func (l *Lent) Commit(f func(*Tx) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.release == nil {
		return l.db.explain(errors.Join(sql.ErrTxDone, l.ctx.Err()))
	}
	defer l.end()
	tx := &Tx{ctx: l.ctx, db: l.db, runner: l.own}
	err := l.resume(tx)
	if err == nil {
		err = f(tx)
	}
	if err == nil && l.permit != nil {
		l.permit()
	}
	if err == nil {
		err = l.App.Commit()
	}
	return l.db.explain(err)
}

// resume fails if the application has ended the transaction, since each of Rove's
// statements would then commit by itself.
func (l *Lent) resume(tx *Tx) error {
	if l.db.Dialect() == SQLite {
		if _, err := tx.Exec(`BEGIN`); err == nil {
			return errEndedEarly
		}
		return nil
	}
	// The setting is as for [Options.Keyed], which the application's statements are spared.
	_, err := tx.Exec(`SAVEPOINT resumed; RELEASE resumed; SET LOCAL enable_seqscan = off`)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "25P01" { // no_active_sql_transaction
		return errEndedEarly
	}
	return err
}

// Rollback ends the transaction, if it has not ended. Any goroutine may call it.
func (l *Lent) Rollback() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.release != nil {
		l.end()
	}
}

func (l *Lent) end() {
	l.watch()
	_ = l.App.Rollback() // fails only if the transaction is over
	l.release()
	l.release = nil
}

// Join returns a transaction of the application's own as one of this database, if
// that is what it is.
func (db *DB) Join(ctx context.Context, app *sql.Tx) (*Tx, error) {
	tx := &Tx{ctx: ctx, db: db, runner: app}
	var id uint64
	if err := tx.Query(Into(&id), db.Expand(`SELECT id FROM rove.society`)); err != nil {
		return nil, fmt.Errorf("the transaction must be an open one on database %s: %w", db.source, err)
	}
	if id != db.id {
		return nil, fmt.Errorf("the transaction is on another database than %s", db.source)
	}
	return tx, nil
}
