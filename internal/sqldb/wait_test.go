package sqldb

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

// hold inserts a row, and keeps its transaction open until release is called.
func hold(t *testing.T, db *DB, key int) (release func() error) {
	holding, letGo, done := make(chan error), make(chan struct{}), make(chan error)
	go func() {
		done <- db.Write(context.Background(), func(tx *Tx) error {
			_, err := tx.Exec(db.Expand(insertPart), key, []byte("held"))
			holding <- err
			<-letGo
			return err
		})
	}()
	release = sync.OnceValue(func() error {
		close(letGo)
		return <-done
	})
	t.Cleanup(func() { _ = release() })
	check(t, <-holding)
	return release
}

func TestLockedWriterGivesUp(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		holder := open(t, source, hasty)
		release := hold(t, holder, 1)
		db := open(t, source, hasty)
		refused(t, insert(db, 1), ErrLocked, source.String())
		refused(t, insert(holder, 1), ErrLocked)
		wantRows(t, db, 0)
		check(t, release())
		check(t, insert(db, 2))
		wantRows(t, db, 2)
	})
}

func TestWaitersAreEnded(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		patient := Options{limits: limits{time.Hour / 2, time.Hour / 2, time.Hour, time.Hour}}
		hold(t, open(t, source, patient), 1)
		db, done := open(t, source, patient), make(chan error)
		go func() { done <- insert(db, 1) }()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := db.Exec(ctx, db.Expand(insertPart), 1, []byte("x"))
		refused(t, err, context.DeadlineExceeded)
		check(t, db.Close())
		refused(t, <-done, ErrClosed)
		refused(t, insert(db, 2), ErrClosed)
	})
}

func TestFailedTransactionLeavesNothing(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		db, boom := open(t, source, Options{}), errors.New("boom")
		write := func(end func() error) error {
			return db.Write(t.Context(), func(tx *Tx) error {
				must(tx.Exec(db.Expand(insertPart), 1, []byte("x")))
				return end()
			})
		}
		refused(t, write(func() error { return boom }), boom)
		func() {
			defer func() { _ = recover() }()
			_ = write(func() error { panic(boom) })
		}()
		wantRows(t, db, 0)
		check(t, write(func() error { return nil }))
		wantRows(t, db, 1)
	})
}

func TestReadSeesOneMoment(t *testing.T) {
	eachSource(t, func(t *testing.T, source Source) {
		db := open(t, source, Options{})
		check(t, db.Read(t.Context(), func(tx *Tx) error {
			for key := range 2 {
				var n int
				check(t, tx.Query(Into(&n), db.Expand(`SELECT count(*) FROM rove.agent_parts`)))
				check(t, insert(db, key))
				if n != 0 {
					t.Errorf("it sees %d later rows", n)
				}
			}
			return nil
		}))
	})
}

func TestFrozenClientLosesItsLocks(t *testing.T) {
	source := Source{URL: pgtest.URL(t), Society: "shop"}
	db := open(t, source, Options{limits: limits{time.Minute, time.Minute, time.Minute, time.Minute}})
	release := hold(t, open(t, source, Options{limits: limits{time.Minute, 500 * time.Millisecond, time.Minute, time.Minute}}), 1)
	check(t, insert(db, 1))
	refused(t, release(), nil)
}

func TestDeadlockIsRetried(t *testing.T) {
	db := open(t, Source{URL: pgtest.URL(t) + "&deadlock_timeout=20ms", Society: "shop"}, Options{})
	var wg, first sync.WaitGroup
	first.Add(2)
	for i := range 2 {
		meet := sync.OnceFunc(func() {
			first.Done()
			first.Wait()
		})
		wg.Go(func() {
			err := db.Write(t.Context(), func(tx *Tx) error {
				_, err := tx.Exec(`SELECT pg_advisory_xact_lock($1)`, i)
				if meet(); err == nil {
					_, err = tx.Exec(`SELECT pg_advisory_xact_lock($1)`, 1-i)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestCommitsAreSynchronousWhateverTheDefault(t *testing.T) {
	db := open(t, Source{URL: pgtest.URL(t) + "&synchronous_commit=off"}, Options{})
	if number(t, db, `SELECT (current_setting('synchronous_commit') = 'on')::int`) != 1 {
		t.Error("commits are not synchronous")
	}
}

func TestFrozenServerGivesAnError(t *testing.T) {
	server := pgtest.Own(t)
	source := Source{URL: server.URL(t), Society: "shop"}
	patient := open(t, source, Options{})
	brief := Options{limits: limits{time.Minute, time.Minute, 3 * time.Second, 3 * time.Second}} // which must do for a sound server on a busy machine
	small, large := open(t, source, brief), open(t, source, brief)
	check(t, insert(large, 1)) // prepares the statement
	check(t, insert(small, 6))
	check(t, server.Freeze())

	opened, sent := make(chan error), make(chan error)
	go func() {
		_, err := Open(t.Context(), source, brief)
		opened <- err
	}()
	go func() {
		_, err := large.Exec(t.Context(), large.Expand(insertPart), 2, make([]byte, 6<<20))
		sent <- err
	}()
	refused(t, insert(small, 3), nil, source.String(), "timeout")
	refused(t, <-opened, nil, source.String())
	refused(t, <-sent, nil, "timeout")

	check(t, server.Thaw())
	check(t, insert(patient, 4))
	check(t, insert(small, 5))
}
