package flows_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
)

// flood stores the numbers below n for "work" in one commit, or sends them.
func (r *rig) flood(n int, options ...flow.Option) {
	r.t.Helper()
	send := func(_ flow.Tx, in *flow.Initiator) (err error) {
		for i := range n {
			err = errors.Join(err, in.Send(r.ctx, "t", "work", i, r.options(options...)...))
		}
		return err
	}
	if r.mode == inMemory {
		must(r.t, send(nil, r.from("a")))
	} else {
		must(r.t, r.from("a").Transact(r.ctx, send))
	}
}

func TestInteractiveFlowsPassABacklogAtEveryStage(t *testing.T) {
	const ordinary, urgent = 400, 40
	everywhere(t, func(t *testing.T, r *rig) {
		ends, backlog := newInbox[bool](t), newGate(t)
		r.start("a", times("double", 2), flow.Staged("work",
			flow.Stage(func(c *flow.Context, _ *struct{}, n int) error {
				if !c.Interactive() {
					backlog.wait() // so only the reserved workers are free
				}
				return c.Request("double", n)
			}),
			flow.Stage(func(c *flow.Context, _ *struct{}, _ int) error { return ends.keep(c, c.Interactive()) })))
		r.flood(ordinary)
		r.flood(urgent, flow.Interactive())
		for range urgent {
			ends.expect(true)
		}
		backlog.open()
		ends.expect(make([]bool, ordinary)...)
	})
}

func TestInteractiveMessagesAlsoTakeOrdinaryWorkersFirst(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		ends := newInbox[bool](t)
		r.start("a", sink("work", func(c *flow.Context, _ int) error {
			time.Sleep(100 * time.Millisecond)
			return ends.keep(c, c.Interactive())
		}).With(flow.Settings{Workers: 4, Reserved: 1}))
		r.flood(40)
		r.flood(20, flow.Interactive())
		passed := 0
		for left := 20; left > 0; {
			if ends.take() {
				left--
			} else {
				passed++
			}
		}
		if passed > 8 { // those that ran already, and those that run beside the last
			t.Errorf("%d ordinary messages ended before the last interactive one", passed)
		}
	}, onSQLite, inMemory)
}

func TestWorkersAreWokenByAMessage(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		r.start("a")
		r.start("b", flow.Staged("outer",
			flow.Stage(func(c *flow.Context, _ *struct{}, n int) error { return c.Request("double", n) }),
			flow.Last(func(_ *flow.Context, _ *struct{}, n int) (int, error) { return n, nil })))
		r.start("c", times("double", 2))
		checkCall(r, "outer", 1, 2)
		for range 5 {
			time.Sleep(3 * time.Second)
			began := time.Now()
			if checkCall(r, "outer", 1, 2); time.Since(began) > 20*time.Millisecond {
				t.Errorf("a call took %v", time.Since(began))
			}
		}
	})
}

func TestANodeThatHearsLateOfAServerWakesIt(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		ends := newInbox[int](t)
		r.start("a")
		r.start("b", ends.at("end").With(flow.Settings{Stopped: new(true)}))
		r.send("end", 1)
		r.Partition("a")
		must(t, r.Node("b").SetEndpoint(r.ctx, "end", flow.Settings{Stopped: new(false)}, "b"))
		ends.expect(1)
		r.send("end", 2)
		r.Heal()
		began := time.Now()
		if ends.expect(2); time.Since(began) > 5*time.Second {
			t.Errorf("the message waited for %v", time.Since(began))
		}
	})
}

func TestALongStageKeepsItsLeaseAndHoldsNoLock(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		runs, ends := newInbox[int](t), newInbox[int](t)
		r.start("a b", ends.at("end"), times("double", 2), flow.Single("long", func(c *flow.Context, n int) (int, error) {
			runs.put(n)
			time.Sleep(20 * time.Second)
			return n, c.Err()
		}).With(flow.Settings{Lease: 3 * time.Second}))
		r.request("long", 1, nil)
		runs.expect(1)
		began := time.Now()
		if checkCall(r, "double", 1, 2); time.Since(began) > 20*time.Millisecond {
			t.Errorf("another flow took %v", time.Since(began))
		}
		ends.expect(1)
		runs.expectNoMore()
	})
}

func TestEndpointsStopStartAndChangeTheirWorkers(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		var running atomic.Int64
		done := newInbox[string](t)
		work := sink("work", func(c *flow.Context, _ int) error {
			running.Add(1)
			defer running.Add(-1)
			time.Sleep(10 * time.Second)
			return done.keep(c, c.Node())
		})
		set := func(s flow.Settings, want int64) {
			t.Helper()
			must(t, r.Node("a").SetEndpoint(r.ctx, "work", s, "a"))
			time.Sleep(time.Second)
			checkEqual(t, running.Load(), want)
		}
		r.start("a", work.With(flow.Settings{Stopped: new(true), Workers: 2}))
		r.flood(7)
		set(flow.Settings{}, 0)
		set(flow.Settings{Stopped: new(false)}, 2)
		set(flow.Settings{Stopped: new(false), Workers: 5}, 5)
		set(flow.Settings{Stopped: new(true)}, 5)
		done.expect("a", "a", "a", "a", "a")
		set(flow.Settings{}, 0)
		r.start("b", work)
		done.expect("b", "b")
	}, onSQLite, inMemory)
}

func TestSlowWorkIsSharedAmongNodes(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		done := newInbox[string](t)
		r.start("a b", sink("work", func(c *flow.Context, _ int) error {
			time.Sleep(time.Second)
			return done.keep(c, c.Node())
		}).With(flow.Settings{Workers: 2}))
		time.Sleep(time.Second) // or a might keep them all before it has heard of b
		r.flood(20)
		counts := map[string]int{}
		for range 20 {
			counts[done.take()]++
		}
		if min(counts["a"], counts["b"]) < 7 {
			t.Errorf("the nodes ran %v", counts)
		}
	}, onSQLite, inMemory)
}
