package watch_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/watch"
)

func TestOverviewCountsWithNoAspect(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		look := func() watch.Overview {
			time.Sleep(time.Second)
			return inside.Of(w.Node("c")).Observer.Overview(t.Context())
		}
		w.ann.Do(func(ctx *agent.Context) error {
			for range 30 {
				_ = ctx.Send("bob", 1) // the counts show a failure
			}
			return nil
		})
		v := look()
		toB := slices.IndexFunc(v.Nodes[0].Traffic, func(to watch.Traffic) bool { return to.To == "b" && to.Messages >= 30 }) // some may be repeated
		if b := v.Nodes[1]; toB < 0 || b.Handled != 30 || b.Sent != 0 || b.Agents != 1 || v.Busiest[0].Name != "bob" || v.Busiest[0].Kind != "clerk" {
			t.Fatalf("%+v", v)
		}

		w.Move("bob", "c")
		w.ann.Send("bob", Nap{longNap})
		w.ann.Send("bob", 1)
		v = look()
		want := []watch.AgentLoad{{Name: "bob", Node: "c", Kind: "clerk", Backlog: 2}}
		if !slices.Equal(v.Backlogged, want) || v.Nodes[0].Queues.Pending != 2 || v.Nodes[1].Handled != 30 || v.Nodes[2].Queues.Mailboxes != 2 {
			t.Fatalf("after a move: %+v", v)
		}

		w.Spawn("c", "cy", "clerk")
		go func() { _ = w.Node("c").Evacuate(t.Context()) }()
		if c := look().Nodes[2]; c.Status != "draining" || c.Drain == nil || c.Drain.Moved != 1 || c.Drain.Left != 1 || len(c.Moves) != 1 || c.Moves[0].Agent != "bob" {
			t.Fatalf("in a drain: %+v", c)
		}
	})
}

func TestOverviewNamesASilentNode(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.Sever("c", "b")
		began := time.Now()
		v := inside.Of(w.Node("c")).Observer.Overview(t.Context())
		if time.Since(began) > time.Second || v.Nodes[0].Silent != "" || v.Nodes[1].Silent == "" || v.Nodes[1].Agents != 1 || v.Nodes[2].Silent != "" {
			t.Fatalf("after %v: %+v", time.Since(began), v)
		}
	})
}

func TestSearchPages(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		var want, got []string
		for i := range 7 {
			want = append(want, fmt.Sprint("Cart/", i))
			w.Spawn([]string{"a", "b"}[i%2], want[i], "clerk")
		}
		must(t, w.Node("c").Sync(t.Context()))
		o, q := inside.Of(w.Node("c")).Observer, watch.Query{Text: "cART", Limit: 3}
		for pages := 1; pages == 1 || q.After != ""; pages++ {
			m := o.Search(q)
			if q.After = m.Next; m.Total != 7 || pages > 3 {
				t.Fatalf("page %d: %+v", pages, m)
			}
			for _, a := range m.Agents {
				got = append(got, a.Name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		if m := o.Search(watch.Query{Node: "a", Kind: "clerk", Limit: 4}); m.Total != 4 || m.Next != "" {
			t.Errorf("the clerks of a: %+v", m)
		}
	})
}

func TestDetails(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.Move("bob", "c")
		w.Move("bob", "b")
		w.ann.Do(func(ctx *agent.Context) error {
			for i := range 60 {
				ctx.After(time.Hour-time.Duration(i)*time.Second, i)
			}
			_, err := ctx.Request("bob", Nap{longNap}, time.Minute)
			return err
		})
		time.Sleep(2 * time.Second)
		o := inside.Of(w.Node("c")).Observer
		ann, err := o.Details(t.Context(), "ann")
		must(t, err)
		if ann.TimerCount != 60 || len(ann.Timers) != 50 || !ann.Timers[0].Due.Before(ann.Timers[1].Due) || ann.Requests[0].To != "bob" ||
			ann.Out[0].Trouble != watch.Stalled || ann.Out[0].Node != "b" || ann.Handling != nil {
			t.Errorf("%+v", ann)
		}
		bob, err := o.Details(t.Context(), "bob")
		must(t, err)
		if len(bob.Moves) != 2 || bob.Backlog != 1 || bob.In[0].Node != "a" || bob.In[0].Pending != 1 || !slices.Equal(bob.Types, []string{"watch_test.Nap"}) ||
			bob.Handling == nil || bob.Handling.Seconds < 2 || bob.Handling.Seconds > 3 {
			t.Errorf("%+v, handling %+v", bob, bob.Handling)
		}
	})
}
