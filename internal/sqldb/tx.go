package sqldb

import (
	"context"
	"database/sql"
	"errors"
)

// Exec runs one statement as a transaction, and returns how many rows it changed.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = db.run(ctx, writeOne, func(tx *Tx) error {
		changed, err = tx.Exec(query, args...)
		return err
	})
	return changed, err
}

// Query runs one statement as a transaction, and calls each for every row of its
// result. On SQLite the statement can only read. On PostgreSQL it may write, and
// a deadlock then repeats it, with any rows that it had returned.
func (db *DB) Query(ctx context.Context, each func(*sql.Rows) error, query string, args ...any) error {
	return db.run(ctx, readOne, func(tx *Tx) error { return tx.Query(each, query, args...) })
}

// Read runs f in a transaction that sees the database as it was at one moment.
func (db *DB) Read(ctx context.Context, f func(*Tx) error) error { return db.run(ctx, readTx, f) }

// Write runs f in a transaction, and commits it if f returns nil. After a deadlock
// it runs f again. f must not dawdle or call db: on SQLite it holds up all other
// writers, and PostgreSQL ends a transaction that is idle for three seconds.
func (db *DB) Write(ctx context.Context, f func(*Tx) error) error { return db.run(ctx, writeTx, f) }

func (db *DB) run(ctx context.Context, a access, f func(*Tx) error) error {
	return db.explain(db.transact(ctx, a, f))
}

func (db *DB) transact(ctx context.Context, a access, f func(*Tx) error) error {
	return db.engine.run(ctx, a, func(r runner) error { return f(&Tx{ctx: ctx, db: db, runner: r}) })
}

// Tx is a transaction. It is for one goroutine, until the function that was given it returns.
type Tx struct {
	ctx    context.Context
	db     *DB
	runner runner
}

// Exec runs a statement, and returns how many rows it changed.
func (tx *Tx) Exec(query string, args ...any) (changed int64, err error) {
	result, err := tx.exec(query, args)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Insert runs a statement that adds rows to an SQLite table, and returns the last one's id.
func (tx *Tx) Insert(query string, args ...any) (id int64, err error) {
	result, err := tx.exec(query, args)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (tx *Tx) exec(query string, args []any) (sql.Result, error) {
	if err := tx.ended(); err != nil {
		return nil, err
	}
	return tx.runner.ExecContext(tx.ctx, query, args...)
}

// Query runs a statement, and calls each for every row of its result. each must not use tx.
func (tx *Tx) Query(each func(*sql.Rows) error, query string, args ...any) error {
	if err := tx.ended(); err != nil {
		return err
	}
	rows, err := tx.runner.QueryContext(tx.ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Next has reported what could go wrong
	for rows.Next() {
		if err := errors.Join(tx.ended(), each(rows)); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (tx *Tx) ended() error {
	if tx.db.closed.Load() {
		return ErrClosed
	}
	return tx.ctx.Err()
}

// Into returns a function for Query that scans a row into dest. If there is no row, dest stays as it is.
func Into(dest ...any) func(*sql.Rows) error {
	return func(rows *sql.Rows) error { return rows.Scan(dest...) }
}
