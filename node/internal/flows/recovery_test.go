package flows_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/flowpb"
)

func TestAStageWritesItsTableOnceThoughNodesAreKilled(t *testing.T) {
	const flows = 40
	stored(t, func(t *testing.T, r *rig) {
		r.makeTable()
		progress := newInbox[bool](t)
		write := flow.Stage(func(c *flow.Context, _ *struct{}, m string) error {
			time.Sleep(rand.N(2 * time.Millisecond))
			err := r.note(c, c.Stage()+" "+m)
			progress.put(true)
			if time.Sleep(rand.N(time.Millisecond)); c.Stage() == "order" {
				err = errors.Join(err, c.Next(m))
			}
			return err
		})
		r.start("a b", flow.Staged("order", write, write).With(flow.Settings{Workers: 2}))
		var want []string
		must(t, r.from("a").Transact(r.ctx, func(_ flow.Tx, in *flow.Initiator) (err error) {
			for i := range flows {
				want = append(want, fmt.Sprint("order ", i), fmt.Sprint("order.stage1 ", i))
				err = errors.Join(err, in.Send(r.ctx, "t", "order", fmt.Sprint(i)))
			}
			return err
		}))
		for range 3 {
			for range 1 + rand.N(flows/2) {
				progress.take()
			}
			r.Restart([]string{"a", "b"}[rand.N(2)])
		}
		r.settle()
		r.checkNotes(want...)
	})
}

func TestADelayOutlastsARestart(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		delay := 15 * time.Second
		if r.mode == onPostgres {
			delay = 300 * time.Millisecond
		}
		came := newInbox[time.Time](t)
		r.start("a", times("double", 2), flow.Staged("patient",
			flow.Stage(func(c *flow.Context, _ *struct{}, n int) error { return c.Request("double", n, flow.Delay(delay)) }),
			flow.Stage(func(c *flow.Context, _ *struct{}, _ int) error { return came.keep(c, time.Now()) })))
		began := time.Now()
		r.send("patient", 1)
		r.awaitCount(`SELECT count(*) FROM rove.messages WHERE queue = 'flow/patient'`, 0)
		if r.mode == onPostgres { // it may be due by now, and a kill could lose its hook
			r.Shutdown("a")
		}
		r.Restart("a")
		if took := came.take().Sub(began); took < delay || r.mode == onSQLite && took > delay+50*time.Millisecond {
			t.Errorf("it came after %v, want %v", took, delay)
		}
		r.settle()
		came.expectNoMore()
	})
}

// stuckOnce returns an endpoint that notes its node and replies with it, but whose first
// run waits for a gate before that.
func (r *rig) stuckOnce(runs inbox[string], g gate, writes bool) flow.Endpoint {
	var ran atomic.Bool
	return flow.Single("work", func(c *flow.Context, _ int) (string, error) {
		run, first := "second", !ran.Swap(true) // before the test can start another run
		if runs.put(c.Node()); first {
			run = "first"
			g.wait()
		}
		if writes {
			return run, r.note(c, run)
		}
		return run, nil
	})
}

func TestADeadNodesWorkIsTakenOverWhenGossipSaysSo(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		runs, ends := newInbox[string](t), newInbox[string](t)
		work := r.stuckOnce(runs, newGate(t), false).With(flow.Settings{Lease: time.Hour})
		r.start("a", work)
		r.request("work", 0, nil)
		runs.expect("a")
		r.start("b", work, ends.at("end"))
		killed := time.Now()
		r.Kill("a")
		runs.expect("b")
		ends.expect("second")
		if took := time.Since(killed); took > 15*time.Second {
			t.Errorf("the take-over took %v", took)
		}
	})
}

func TestWorkIsTakenOverWhenItsLeaseEnds(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		const lease = 200 * time.Millisecond
		r.putRow("end", func(*flowpb.Envelope) {})
		claimed, ends := time.Now(), newInbox[int](t)
		must(t, r.store().DB().Write(r.ctx, func(tx *sqldb.Tx) error {
			_, err := r.store().Claim(tx, sqlqueue.Claim{Queue: "flow/end", Owner: "a frozen node", Limit: 1, Lease: lease})
			return err
		}))
		r.start("a", ends.at("end"))
		ends.expect(1)
		if took := time.Since(claimed); took < lease-time.Millisecond || r.mode == onSQLite && took > lease+50*time.Millisecond {
			t.Errorf("it ran after %v, want %v", took, lease)
		}
	})
}

func TestALateFinisherCommitsNothing(t *testing.T) {
	for _, writes := range []bool{false, true} {
		t.Run(fmt.Sprint("writes=", writes), func(t *testing.T) {
			stored(t, func(t *testing.T, r *rig) {
				r.makeTable()
				runs, ends, first := newInbox[string](t), newInbox[string](t), newGate(t)
				work := r.stuckOnce(runs, first, writes).With(flow.Settings{Lease: time.Hour})
				r.start("a", work, ends.at("end"))
				r.request("work", 0, nil)
				runs.expect("a")
				must(t, r.store().DB().Write(r.ctx, func(tx *sqldb.Tx) error { // as a peer does that takes it for dead
					_, err := r.store().ReleaseOthers(tx, "node", "")
					return err
				}))
				r.start("b", work)
				ends.expect("second")
				first.open()
				r.awaitLog("a stage ended too late", "trace=t")
				r.settle()
				if ends.expectNoMore(); writes {
					r.checkNotes("second")
				}
			})
		})
	}
}

func TestAMessageThatKeepsCrashingItsNodeIsDead(t *testing.T) {
	stored(t, func(t *testing.T, r *rig) {
		runs := newInbox[int](t)
		r.start("a", sink("fatal", func(c *flow.Context, n int) error {
			runs.put(n)
			<-c.Done()
			return c.Err()
		}))
		r.send("fatal", 1)
		for range 4 {
			runs.take()
			r.Restart("a")
		}
		letter := r.dead("fatal")
		checkSays(t, letter.Cause, "4 nodes in a row")
		_, err := flowing.Parse(letter.Body)
		must(t, err)
		runs.expectNoMore()
	})
}
