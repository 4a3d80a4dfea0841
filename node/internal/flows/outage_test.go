package flows_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

func TestFlowsWaitForTheDatabaseAndLoseNoAttempt(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		r.makeTable()
		runs, ends, finish := newInbox[string](t), newInbox[string](t), newGate(t)
		r.start("a", ends.at("end"), times("probe", 1), flow.Single("work", func(c *flow.Context, m string) (string, error) {
			runs.put(m)
			if finish.wait(); m == "writes" {
				return m, r.note(c, m)
			}
			return m, nil
		}).With(flow.Settings{Attempts: 1}))
		r.request("work", "plain", nil)
		r.request("work", "writes", nil)
		runs.expect("plain", "writes")

		r.StopDatabase()
		var err error
		for err == nil { // a transaction that had begun may still take one
			err = r.from("a").Send(r.ctx, "t", "probe", 1)
		}
		checkSays(t, err, "stopped the database")
		finish.open()
		checkCall(r, "work", "volatile", "volatile", flow.NonPersistent())
		if r.awaitLog("wait for the database"); r.mode == onSQLite {
			time.Sleep(2 * time.Minute) // far longer than a lease
		}
		ends.expectNoMore()

		r.StartDatabase()
		ends.expect("plain", "writes")
		r.settle()
		ends.expectNoMore()
		r.checkNotes("writes")
	})
}

func TestAShutdownFinishesWhatRunsAndGivesBackTheRest(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		runs, done := newInbox[string](t), newInbox[string](t)
		work := sink("work", func(c *flow.Context, m string) error {
			runs.put(m)
			if time.Sleep(time.Second); m == "endless" && c.Node() == "a" {
				<-c.Done()
				return c.Err()
			}
			return done.keep(c, m+" on "+c.Node())
		}).With(flow.Settings{Workers: 2, Attempts: 1, Lease: time.Hour})
		r.start("a", work)
		r.send("work", "short")
		r.send("work", "endless")
		runs.expect("short", "endless")
		r.start("b", work)
		r.send("work", "volatile", flow.NonPersistent(), flow.Delay(time.Second/2))
		r.Shutdown("a")
		done.expect("short on a", "volatile on b", "endless on b")
		checkEqual(t, errors.Is(r.from("a").Send(r.ctx, "t", "work", "late"), agent.ErrClosed), true)
		r.settle()
		done.expectNoMore()
	})
}

func TestAShutdownSaysWhatItLoses(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		r.start("a")
		r.send("absent", 1)
		checkSays(t, r.Node("a").Shutdown(r.ctx), "1 non-persistent messages of flows are lost")
	}, inMemory)
}

func TestAMessageWaitsForANodeThatServesIt(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		const size = 1 << 20
		pattern := func(n int) []byte {
			data := make([]byte, size)
			for i := 0; i < size; i += 1021 {
				data[i] = byte(i + n)
			}
			return data
		}
		type parcel struct {
			N    int
			Data []byte
		}
		sent, intact := newInbox[error](t), newInbox[int](t)
		r.start("a")
		for n := range 10 {
			go func() { sent.put(r.from("a").Send(r.ctx, "t", "later", parcel{n, pattern(n)}, r.options()...)) }()
		}
		if r.mode != inMemory { // whose senders wait for room
			sent.expect(make([]error, 10)...)
			checkEqual(t, r.count(`SELECT count(*) FROM rove.messages WHERE state = 0`), 10)
		}
		r.start("b", sink("later", func(c *flow.Context, p parcel) error {
			if string(p.Data) != string(pattern(p.N)) {
				p.N = -1
			}
			return intact.keep(c, p.N)
		}))
		intact.expect(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	})
}

func TestACallThatTimesOutSaysWhy(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		r.start("a", sink("mute", func(*flow.Context, int) error { return nil }))
		for to, want := range map[string]string{"absent": "no node serves", "mute": "has not replied"} {
			ctx, cancel := context.WithTimeout(r.ctx, time.Second)
			_, err := flow.Call[int](ctx, r.from("a"), "t", to, 1)
			cancel()
			checkSays(t, err, want)
			checkEqual(t, errors.Is(err, agent.ErrTimeout) && errors.Is(err, context.DeadlineExceeded), true)
		}
	})
}

func TestNodesWithDifferentDatabasesRefusePersistentWork(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		r.start("")
		r.Add("b", onDatabase(filepath.Join(t.TempDir(), "other.db")), node.WithEndpoints(times("double", 2)))
		r.start("a")
		r.start("c", sink("relay", func(c *flow.Context, n int) error { return c.GoTo("double", n) }).With(flow.Settings{Attempts: 1}))
		time.Sleep(5 * time.Second)

		const refusal = "node b serves double, and has another database"
		checkSays(t, r.from("a").Send(r.ctx, "t", "double", 1), refusal)
		checkSays(t, r.from("a").Transact(r.ctx, func(_ flow.Tx, in *flow.Initiator) error { return in.Send(r.ctx, "t", "double", 1) }), refusal)
		r.send("relay", 1)
		checkSays(t, r.dead("relay").Cause, refusal)
		r.awaitLog("level=ERROR", "another database", "peer=b")
		checkCall(r, "relay", 1, 2, flow.NonPersistent())
	})
}

func TestANodeWithoutADatabaseRefusesPersistentFlows(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		r.start("a", times("double", 2))
		checkSays(t, r.from("a").Send(r.ctx, "t", "double", 1), "node a has no database")
	}, inMemory)
}
