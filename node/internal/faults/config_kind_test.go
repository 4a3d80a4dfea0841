package faults

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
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
