package watch_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/watch"
)

// audience follows the events at node c.
type audience struct {
	world
	mu     sync.Mutex
	events []watch.Event
}

func (w world) follow(recent int) *audience {
	a := &audience{world: w}
	var following sync.WaitGroup
	following.Go(func() {
		_ = inside.Of(w.Node("c")).Observer.Follow(w.t.Context(), recent, func(events []watch.Event) error {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.events = append(a.events, events...)
			return nil
		})
	})
	w.t.Cleanup(following.Wait)
	time.Sleep(time.Second)
	return a
}

func (a *audience) matching(prefix string) (found []watch.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.events), func(e watch.Event) bool { return !strings.HasPrefix(e.Text, prefix) })
}

// once waits for an event with each beginning, and fails if there are two.
func (a *audience) once(prefixes ...string) {
	a.t.Helper()
	for _, prefix := range prefixes {
		a.Await(func() error {
			if found := a.matching(prefix); len(found) != 1 {
				return fmt.Errorf("%d events begin with %q, of %+v", len(found), prefix, a.matching(""))
			}
			return nil
		})
	}
}

func TestEventsSurviveNodesComingAndGoing(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.Spawn("b", "rita", "clerk", agent.Restart())
		w.Spawn("a", "dora", "clerk", agent.Durable())
		a := w.follow(100)
		a.once("node a joined", "bob started on b", "dora started on a")
		w.Move("dora", "b")
		w.ann.Send("nobody", 1)
		w.addStepper("a", "x")
		must(t, w.Node("a").Stop(t.Context(), "bob"))
		a.once("dora moved from a to b", "bob stopped on b", "the configuration of node a changed", "1 dead letter on a: the latest is a int from ann to nobody")

		w.StopDatabase()
		w.ann.Send("dora", 1)
		a.once("node b cannot use the database: ")
		w.StartDatabase()
		a.once("node b has the database back")

		w.Kill("b")
		a.once("node b failed", "rita failed over from b to ", "dora failed over from b to ")
		w.Restart("b")
		w.Spawn("b", "new", "clerk")
		a.once("new started on b")
		w.Drain("a")
		a.once("node a left", "ann moved from a to ", "bob started on b")
	})
}

func TestEventsOfASilentNodeComeLater(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.Sever("c", "b")
		a := w.follow(0)
		w.Move("bob", "a")
		w.Move("bob", "b")
		a.once("bob moved from b to a")
		w.Heal()
		if a.once("bob moved from a to b"); len(a.matching("bob started")) > 0 {
			t.Error("a past event was shown")
		}
	})
}

func TestRecentEventsOfASilentNodeComeLater(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.Sever("c", "b")
		a := w.follow(100)
		a.once("ann started on a")
		w.Heal()
		a.once("bob started on b")
	})
}

func TestBurstsAreSummedUp(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		a := w.follow(0)
		for i := range 70 {
			w.Spawn("c", fmt.Sprint("x", i), "clerk")
		}
		time.Sleep(2 * time.Second)
		events, total := a.matching(""), 0
		for _, e := range events {
			if e.Kind == watch.EventKind(host.Spawned) {
				total += max(1, e.Count)
			}
		}
		if total != 70 || len(events) > 45 {
			t.Errorf("%d events stand for %d: %+v", len(events), total, events)
		}
	})
}

func TestAFollowerIsToldWhatItMissed(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		c, started, missed := w.Node("c"), false, 0
		_ = inside.Of(c).Observer.Follow(t.Context(), 0, func(events []watch.Event) error {
			for i := 0; i < 60 && !started; i++ { // more than a node keeps
				for range 10 {
					w.Spawn("c", "x", "clerk")
					must(t, c.Stop(t.Context(), "x"))
				}
				time.Sleep(time.Second / 2)
			}
			if started = true; len(events) > 0 && events[0].Node == "c" {
				missed = events[0].Count
				return context.Canceled
			}
			return nil
		})
		if missed == 0 {
			t.Error("nothing was said to be missed")
		}
	})
}
