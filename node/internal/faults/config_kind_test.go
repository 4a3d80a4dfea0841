package faults

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

const newKind = "patch agent:b1 {kind: hooked}"

// wantKind waits out any late attempt at a replacement of b1.
func (w *world) wantKind(kind string) {
	w.t.Helper()
	time.Sleep(time.Minute)
	if e, _ := w.Node("a").Lookup("b1"); e.Kind != kind {
		w.t.Fatalf("b1 is listed as %+v, want of kind %q", e, kind)
	} else if kind != "" {
		w.wantWorker("a", "b1", e.Node, 0)
	}
}

func TestAChangeOfKindThatIsHeldUpIsMadeLater(t *testing.T) {
	hindrances := map[string]struct {
		begin, end func(*world)
		phrase     string
	}{
		"the name's arbiter is cut off": {func(w *world) { w.Sever("b", "a") }, (*world).Heal, "cannot claim the name"},
		"the handler is slow":           {func(w *world) { w.post("b", "b1", block{}) }, func(w *world) { w.open() }, "its handler to return"},
		"it is slow on another node":    {func(w *world) { w.Move("b1", "c"); w.post("c", "b1", block{}) }, func(w *world) { w.open() }, "timed out"},
	}
	for name, h := range hindrances {
		for next, kind := range map[string]string{"": "hooked", "patch agent:b1 {kind: worker}": "worker", "remove agent:b1": ""} {
			simulateCase(t, name+", then "+next, streaming, func(t *testing.T, w *world) {
				w.forbidOverlap()
				w.tell("a", "b1", nap{})
				h.begin(w)
				synctest.Wait()
				_, err := w.tryEdit("b", "b", newKind)
				wantError(t, err, nil, "stored, but", h.phrase)
				if time.Sleep(5 * time.Second); next != "" {
					if _, err := w.tryEdit("b", "b", next); err != nil {
						wantError(t, err, nil, "stored, but")
					}
				}
				h.end(w)
				w.wantKind(kind)
			})
		}
	}
}

func TestADrainWaitsForAChangeOfKind(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		w.post("b", "b1", block{})
		synctest.Wait()
		b := w.Node("b")
		edited := background(func() error { _, err := w.tryEdit("b", "b", newKind); return err })
		time.Sleep(time.Second)
		drained := background(func() error { return b.Drain(t.Context(), "b") })
		time.Sleep(time.Second)
		w.open()
		must(t, edited())
		must(t, drained())
		w.wantKind("hooked")
	})
}

func TestADrainingNodeRefusesAChangeOfKind(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		w.Spawn("b", "slow", "worker")
		w.post("b", "slow", block{})
		synctest.Wait()
		b := w.Node("b")
		drained := background(func() error { return b.Drain(t.Context(), "b") })
		time.Sleep(time.Second)
		_, err := w.tryEdit("b", "b", newKind)
		wantError(t, err, agent.ErrRefused, "b is draining")
		w.open()
		must(t, drained())
		w.wantKind("worker")
	})
}

// betweenAttempts runs a case at moments around the next attempt at a change that has stopped b1.
func betweenAttempts(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	for _, wait := range []time.Duration{0, 940 * time.Millisecond, time.Second} {
		simulateCase(t, wait.String(), streaming, func(t *testing.T, w *world) {
			w.post("b", "b1", block{})
			synctest.Wait()
			_, err := w.tryEdit("b", "b", newKind)
			wantError(t, err, nil, "stored, but")
			w.open()
			time.Sleep(10 * time.Millisecond)
			w.setLinks(nodetest.Link{Delay: 20 * time.Millisecond})
			time.Sleep(wait)
			test(t, w)
		})
	}
}

func TestAnAgentThatIsRemovedDuringAChangeOfKindStaysStopped(t *testing.T) {
	betweenAttempts(t, func(_ *testing.T, w *world) {
		w.edit("b", "b", "remove agent:b1")
		w.wantKind("")
	})
}

func TestAChangeOfKindSparesTheNamesNextBearer(t *testing.T) {
	for on, options := range map[string][]agent.SpawnOption{"a": nil, "b": {agent.Declared(), agent.Durable()}} {
		t.Run(on, func(t *testing.T) {
			betweenAttempts(t, func(t *testing.T, w *world) {
				if err := w.Node(on).Spawn(t.Context(), "b1", "worker", options...); err == nil {
					w.wantKind("worker")
				} else {
					wantError(t, err, agent.ErrNameTaken)
					w.wantKind("hooked")
				}
			})
		})
	}
}

func TestAChangeOfKindAndHomeOutlastsASlowHandler(t *testing.T) {
	simulate(t, "society: shop\nnodes: [{name: a}, {name: b, agents: [{name: b1, kind: worker}]}]", func(t *testing.T, w *world) {
		w.post("b", "b1", block{})
		synctest.Wait()
		outcomes, _ := w.tryApply("a", "society: shop\nnodes: [{name: a, agents: [{name: b1, kind: hooked}]}, {name: b}]")
		if !slices.ContainsFunc(outcomes, func(o node.Outcome) bool { return o.Err != nil }) {
			t.Errorf("the handler held nothing up: %+v", outcomes)
		}
		time.Sleep(5 * time.Second)
		w.open()
		w.wantKind("hooked")
	})
}
