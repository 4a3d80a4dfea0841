package flows_test

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

func TestAKeyMakesATransactionSafeToRepeat(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		r.start("a", seen.at("end"))
		r.makeTable()
		order := func(note, trace string) error {
			return r.from("a").Transact(r.ctx, func(tx flow.Tx, in *flow.Initiator) error {
				_ = in.Send(r.ctx, trace, "end", note, flow.Key("k")) // its error counts all the same
				return r.insert(tx, note)
			})
		}
		checkSays(t, order("no trace id", ""), "needs a trace id")
		must(t, order("first", "t"))
		checkEqual(t, errors.Is(order("again", "t"), flow.ErrRepeated), true)
		seen.expect("first")
		r.checkNotes("first")
	})
}

func TestAKeyThatHasExpiredBeginsAnotherFlow(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		r.start("a", seen.at("end"))
		for _, key := range []string{"a", "b", "c", "nightly"} {
			r.send("end", key, flow.Key(key))
			seen.expect(key)
		}
		db := r.store().DB()
		_, err := db.Exec(r.ctx, db.Expand(`UPDATE rove.message_keys SET expires = length(name)`)) // the others are forgotten first
		must(t, err)
		r.send("end", "again", flow.Key("nightly"))
		seen.expect("again")
	})
}

func TestNothingCommitsAfterSQLiteHasEndedAStagesTransaction(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		r.start("a", sink("end", func(c *flow.Context, _ int) error {
			tx, err := c.Tx()
			if err != nil {
				return err
			}
			if _, err := tx.ExecContext(c, `INSERT OR ROLLBACK INTO `+r.table+` (note) VALUES (NULL)`); err != nil {
				_ = r.insert(tx, "rejected")
			}
			return nil
		}).With(flow.Settings{Attempts: 2}))
		r.makeTable()
		r.send("end", 1)
		checkSays(t, r.dead("end").Cause, "ended the transaction early")
		r.checkNotes()
	})
}

func TestARedriveLiftsTheTimeToLiveForEveryAttempt(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		seen := newInbox[int](t)
		r.start("a", sink("end", func(c *flow.Context, _ int) error {
			if c.Attempt() == 1 {
				return errors.New("not yet")
			}
			return seen.keep(c, c.Attempt())
		}))
		r.send("end", 1, flow.TTL(100*time.Millisecond))
		checkSays(t, r.dead("end").Cause, "time to live")
		_, err := r.Node("a").RedriveQueue(r.ctx, "end", node.QueueSelection{})
		must(t, err)
		seen.expect(2)
	})
}

func TestHooksThatWaitForAnotherStageDoNotHoldItUp(t *testing.T) {
	const flows = 5000 // more than may have hooks running
	inModes(t, func(t *testing.T, r *rig) {
		open, ended := newGate(t), make(chan error, flows)
		r.start("a",
			sink("quick", func(c *flow.Context, _ int) error {
				c.AfterCommit(func() {
					open.wait()
					_, err := callFrom[int](r, "double", 1)
					ended <- err
				})
				return nil
			}),
			times("double", 2))
		for i := range flows {
			r.send("quick", i)
		}
		time.Sleep(time.Second)
		checkCall(r, "double", 21, 42)
		open.open()
		for range flows {
			must(t, <-ended)
		}
	}, inMemory)
}
