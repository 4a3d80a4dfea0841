package faults

import (
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
)

func TestShutdownKeepsItsDeadlineAndNamesWhatItLeft(t *testing.T) {
	for name, noticed := range map[string]time.Duration{"a peer that has failed": 30 * time.Second, "a peer that has just vanished": 0} {
		for _, timeout := range []time.Duration{time.Second, 10 * time.Second} {
			simulateCase(t, name+" and "+timeout.String(), "a b", func(t *testing.T, w *world) {
				w.Spawn("a", "dead", "worker")
				w.Spawn("a", "stuck", "worker")
				w.Spawn("b", "far", "worker")
				w.tell("a", "far", item{N: 1})
				w.tell("a", "dead", quit{})
				w.post("a", "stuck", block{})
				w.Partition("b")
				time.Sleep(noticed + time.Millisecond)
				w.post("a", "far", item{N: 2})

				began := time.Now()
				err := w.Node("a").Shutdown(within(t, timeout))
				if took := time.Since(began); took > timeout {
					t.Errorf("it took %v", took)
				}
				wantError(t, err, agent.ErrOutcomeUnknown, "stuck (its handler has not returned)", "from @a to far")
				wantError(t, w.Node("a").Send(t.Context(), "far", item{N: 3}), agent.ErrClosed)
				if left := w.Running(); len(left) != 1 {
					t.Errorf("%v are running", left)
				}
			})
		}
	}
}

func TestWhatALeavingNodeHasSentIsHandedToAPeer(t *testing.T) {
	for name, leave := range map[string]func(*world){"drain": func(w *world) { w.Drain("a") }, "shutdown": func(w *world) { w.Shutdown("a") }} {
		for state, hinder := range map[string]func(*world){
			"blocked": func(w *world) { w.post("c", "sink", block{}) },
			"cut off": func(w *world) { w.Partition("c"); w.AwaitMember("c", cluster.Failed, "a", "b") },
		} {
			simulateCase(t, name+" with the receiver "+state, "a b c", func(t *testing.T, w *world) {
				const count = 3000
				w.Spawn("c", "sink", "worker")
				w.Spawn("a", "stopped", "worker")
				w.Spawn("a", "running", "worker")
				w.AwaitAgent("sink", "c")
				hinder(w)
				for n := range count {
					w.post("a", "sink", item{N: n + 1})
				}
				w.tell("a", "running", stream{To: "sink", Count: count, Batch: count})
				w.tell("a", "stopped", stream{To: "sink", Count: count, Batch: count})
				must(t, w.Node("a").Stop(t.Context(), "stopped"))

				leave(w)
				time.Sleep(time.Minute)
				w.open()
				w.Heal()
				w.awaitCount("b", "sink", 3*count)
				time.Sleep(10 * time.Second)
				w.wantWorker("b", "sink", "c", 3*count)
			})
		}
	}
}

func TestAWholeSocietyShutsDownAtOnce(t *testing.T) {
	simulate(t, crowd(20, 20), func(t *testing.T, w *world) {
		bumpAll(w, "c", numbered("x", 20), 1)
		nodes := w.Running()
		var ends []func() error
		for _, name := range nodes {
			ends = append(ends, background(func() error { return w.Node(name).Shutdown(t.Context()) }))
		}
		for _, ended := range ends {
			must(t, ended())
		}
		for _, name := range nodes {
			w.Restart(name)
		}
		bumpAll(w, "d", append(numbered("x", 20), numbered("y", 20)...), 1)
	})
}

func TestCallersAreReleasedWhenTheirNodeEnds(t *testing.T) {
	for name, end := range map[string]func(*world){"kill": func(w *world) { w.Kill("a") }, "shutdown": func(w *world) { w.Shutdown("a") }} {
		simulateCase(t, name, "a b", func(t *testing.T, w *world) {
			a := w.Node("a")
			w.Spawn("b", "stuck", "worker")
			delivery := background(func() error { return a.Deliver(t.Context(), "stuck", block{}) })
			time.Sleep(time.Second) // or the move could overtake the message
			move := background(func() error { return a.Move(t.Context(), "stuck", "a") })
			time.Sleep(time.Second)
			end(w)
			wantError(t, delivery(), agent.ErrClosed)
			wantError(t, move(), nil)
		})
	}
}

func TestANodeCanBeEndedManyTimesAtOnce(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		a := w.Node("a")
		w.Spawn("a", "stuck", "worker")
		must(t, a.Send(t.Context(), "stuck", block{}))
		time.Sleep(time.Second) // from now on, to end takes time
		shutDown, kill := func() { _ = a.Shutdown(t.Context()) }, a.Close
		var callers sync.WaitGroup
		for _, end := range []func(){shutDown, shutDown, kill, kill} {
			callers.Go(func() {
				end()
				select {
				case <-a.Done():
				default:
					t.Error("a call returned before the node had ended")
				}
			})
		}
		callers.Wait()
	})
}
