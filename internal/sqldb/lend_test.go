package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"testing"
)

func addPart(db *DB, key int) func(*Tx) error {
	return func(tx *Tx) error {
		_, err := tx.Exec(db.Expand(insertPart), key, []byte{})
		return err
	}
}

// lendWithRow returns a transaction in which the application has added a row.
func lendWithRow(ctx context.Context, db *DB) *Lent {
	l := must(db.Lend(ctx))
	must(l.App.ExecContext(ctx, db.Expand(insertPart), 1, []byte{}))
	return l
}

func TestLentTransactionCommitsWholeOrNotAtAll(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		db, failure := open(t, source, Options{}), errors.New("failure")
		refused(t, lendWithRow(t.Context(), db).Commit(func(tx *Tx) error { return errors.Join(addPart(db, 2)(tx), failure) }), failure)

		l := lendWithRow(t.Context(), db)
		l.Rollback()
		refused(t, l.Commit(addPart(db, 2)), sql.ErrTxDone)

		ctx, cancel := context.WithCancel(t.Context())
		l = lendWithRow(ctx, db)
		cancel()
		refused(t, l.Commit(addPart(db, 2)), nil)

		l = lendWithRow(t.Context(), db)
		must(l.App.ExecContext(t.Context(), `ROLLBACK`))
		refused(t, l.Commit(addPart(db, 2)), errEndedEarly)
		wantRows(t, db, 0)

		l = lendWithRow(t.Context(), db)
		check(t, l.Commit(addPart(db, 2)))
		l.Rollback()
		wantRows(t, db, 2)
	})
}

func TestAbandonedLoanFreesItsLocks(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		db := open(t, source, Options{})
		ctx, cancel := context.WithCancel(t.Context())
		lendWithRow(ctx, db)
		cancel()
		check(t, insert(db, 1))
		wantRows(t, db, 1)
	})
}

func TestJoinTakesOnlyAnOpenTransactionOfItsDatabase(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		db, driver, name := open(t, source, Options{}), "sqlite", source.File
		if source.URL != "" {
			driver, name = "pgx", source.URL
		}
		own := must(sql.Open(driver, name))
		defer func() { check(t, own.Close()) }()
		for rows, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
			app := must(own.BeginTx(t.Context(), nil))
			check(t, addPart(db, 1)(must(db.Join(t.Context(), app))))
			check(t, end(app))
			wantRows(t, db, rows)
			_, err := db.Join(t.Context(), app)
			refused(t, err, sql.ErrTxDone)
		}

		run(t, db, `UPDATE rove.society SET id = id % 7 + 1`)
		app := must(own.BeginTx(t.Context(), nil))
		_, err := db.Join(t.Context(), app)
		check(t, app.Rollback())
		refused(t, err, nil, "another database")
	})
}

func TestMessagesOfVersion3AreKept(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		old := open(t, source, Options{})
		run(t, old, `
			DROP TABLE rove.gatherings; DROP TABLE rove.gathered;
			ALTER TABLE rove.messages DROP COLUMN failures; ALTER TABLE rove.messages DROP COLUMN crashes; ALTER TABLE rove.messages DROP COLUMN redrives;
			UPDATE rove.society SET version = 3`)
		must(old.Exec(t.Context(), old.Expand(`
			INSERT INTO rove.messages (queue, body, tag, rank, state, due, expires, created, attempts, turn, owner, cause)
			VALUES ('q', $1, '', 0, 0, 0, 0, 0, 7, 0, '', '')`), []byte("a")))
		check(t, old.Close())

		db := open(t, source, Options{})
		kept := number(t, db, `SELECT count(*) FROM rove.messages WHERE attempts = 7 AND failures = 0 AND crashes = 0`)
		if got := number(t, db, `SELECT version FROM rove.society`); got != version || kept != 1 || db.ID() != old.ID() {
			t.Errorf("version %d has %d messages, and the id %d in place of %d", got, kept, db.ID(), old.ID())
		}
		run(t, db, `INSERT INTO rove.gatherings VALUES (1, 1, 1); DELETE FROM rove.gathered`)
	})
}
