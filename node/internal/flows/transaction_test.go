package flows_test

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqldb"
)

func TestAFailedStageLeavesNoRowAndRunsNoHook(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		r.makeTable()
		hooks := newInbox[string](t)
		r.start("a", sink("write", func(c *flow.Context, m string) error {
			c.AfterCommit(func() {
				// Another connection can change the row, so the transaction is over.
				changed, err := r.queues.DB().Exec(r.ctx, `UPDATE `+r.table+` SET note = note || '!'`)
				_, late := c.Tx()
				hooks.put(fmt.Sprint(m, " ", changed, err, late))
			})
			if err := r.note(c, m); err != nil || m == "good" {
				return err
			}
			return flow.Refuse(nil)
		}))
		r.send("write", "bad")
		r.dead("write")
		r.checkNotes()
		r.send("write", "good")
		hooks.expect("good 1 <nil> stage write has ended")
		r.checkNotes("good!")
	})
}

func TestAStageWhoseStatementFailedCannotHalfCommit(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		r.makeTable()
		r.start("a", flow.Single("careless", func(c *flow.Context, m string) (string, error) {
			tx, err := c.Tx()
			if err != nil {
				return "", err
			}
			statement := `INSERT INTO ` + r.table + ` VALUES (NULL)`
			if r.mode == onSQLite {
				statement = `INSERT OR ROLLBACK INTO ` + r.table + ` VALUES (NULL)`
			}
			err = r.insert(tx, m)
			_, _ = tx.ExecContext(c, statement)
			return m, err
		}).With(flow.Settings{Attempts: 1}))
		r.request("careless", "half", nil)
		r.dead("careless")
		r.checkNotes()
		checkEqual(t, r.count(`SELECT count(*) FROM rove.messages`), 1)
	})
}

func TestTransactCommitsStatementsAndFlowsTogether(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		r.makeTable()
		seen := newInbox[string](t)
		r.start("b", seen.at("end"), flow.Subscription("news", func(c *flow.Context, _ *struct{}, m string) error { return seen.keep(c, m+" news") }))
		r.start("a") // which learns of the subscription as it joins
		var kept *flow.Initiator
		transact := func(m string, then func() error) error {
			return r.from("a").Transact(r.ctx, func(tx flow.Tx, in *flow.Initiator) error {
				kept = in
				return errors.Join(r.insert(tx, m), in.Send(r.ctx, "t", "end", m), in.Publish(r.ctx, "t", "news", m), then())
			})
		}
		checkSays(t, transact("failed", func() error { return errors.New("second thoughts") }), "second thoughts")
		func() {
			defer func() { checkSays(t, recover(), "boom") }()
			_ = transact("panicked", func() error { panic("boom") })
		}()
		checkSays(t, transact("nested", func() error {
			_, err := flow.Call[int](r.ctx, kept, "t", "end", 0)
			return err
		}), "Call cannot be used inside")
		must(t, transact("good", func() error { return nil }))
		checkEqual(t, errors.Is(kept.Send(r.ctx, "t", "end", "late"), sql.ErrTxDone), true)

		seen.expect("good", "good news")
		r.settle()
		seen.expectNoMore()
		r.checkNotes("good")
	})
}

func TestANodeWithNoEndpointPassesOnWhatItsTransactionPublishes(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		r.start("a")
		must(t, r.from("a").Transact(r.ctx, func(_ flow.Tx, in *flow.Initiator) error { return in.Publish(r.ctx, "t", "news", 1) }))
		r.settle()
	})
}

// connect opens a database as an application would.
func (r *rig) connect(s sqldb.Source) *sql.DB {
	driver, address := "pgx", s.URL
	if s.URL == "" {
		driver, address = "sqlite", s.File
	}
	db, err := sql.Open(driver, address)
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, db.Close()) })
	return db
}

func TestAnInitiationJoinsTheApplicationsTransaction(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		r.makeTable()
		seen := newInbox[string](t)
		r.start("a")
		r.start("b", seen.at("end"))
		r.send("end", "first")
		seen.expect("first")
		r.settle()
		db := r.connect(r.source)
		for _, m := range []string{"rolled back", "committed"} {
			tx, err := db.BeginTx(r.ctx, nil)
			must(t, err)
			in := r.from("a").Join(tx)
			must(t, errors.Join(r.insert(tx, m), in.Send(r.ctx, "t", "end", m, flow.Key("k"))))
			checkSays(t, in.Send(r.ctx, "t", "end", m, flow.NonPersistent()), "a persistent flow")
			time.Sleep(20 * time.Millisecond) // so that the first looks find nothing
			if seen.expectNoMore(); m == "committed" {
				must(t, tx.Commit())
			} else {
				must(t, tx.Rollback())
			}
		}
		committed := time.Now()
		if seen.expect("committed"); r.mode == onSQLite && time.Since(committed) > 100*time.Millisecond {
			t.Errorf("the flow began %v after the commit", time.Since(committed))
		}
		r.checkNotes("committed")

		other := sqldb.Source{File: filepath.Join(t.TempDir(), "other.db"), Society: r.source.Society}
		made, err := sqldb.Open(r.ctx, other, sqldb.Options{})
		must(t, err)
		must(t, made.Close())
		tx, err := r.connect(other).BeginTx(r.ctx, nil)
		must(t, err)
		checkSays(t, r.from("a").Join(tx).Send(r.ctx, "t", "end", "astray"), "the transaction", "database")
		must(t, tx.Rollback())
	})
}

func TestAKeyBeginsOneFlow(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		r.start("a b", seen.at("end"), seen.at("other"), times("double", 2))
		r.send("end", "first", flow.Key("k"))
		seen.expect("first")
		must(t, r.from("b").Send(r.ctx, "t", "end", "again", flow.Key("k")))
		r.send("other", "elsewhere", flow.Key("k"))
		seen.expect("elsewhere")
		checkCall(r, "double", 1, 2, flow.Key("k"))
		_, err := callFrom[int](r, "double", 1, flow.Key("k"))
		checkEqual(t, errors.Is(err, flow.ErrRepeated), true)
		r.settle()
		seen.expectNoMore()
	})
}
