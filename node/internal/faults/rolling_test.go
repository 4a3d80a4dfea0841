package faults

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// counter and newCounter are one kind in two builds.
type (
	counter    struct{ Count int }
	newCounter struct {
		Newer bool
		Count int
	}
)

func (c *counter) Receive(ctx *agent.Context, msg any) error {
	if _, ok := msg.(bump); !ok {
		return nil
	}
	c.Count++
	return ctx.Reply(c.Count)
}

func (c *newCounter) Receive(ctx *agent.Context, msg any) error {
	switch msg.(type) {
	case bump:
		c.Count, c.Newer = c.Count+1, true
		return ctx.Reply(c.Count)
	case report:
		return ctx.Reply(c.Newer)
	}
	return nil
}

// asker asks one counter again and again, from wherever it is moved to.
type asker struct {
	To      string
	Answers int
	Faults  []string
}

func (a *asker) Receive(ctx *agent.Context, msg any) (err error) {
	switch m := msg.(type) {
	case agent.Started, tick:
		_, err = ctx.Request(a.To, bump{}, 2*time.Second)
	case agent.Response:
		if a.Answers++; m.Message != a.Answers {
			a.Faults = append(a.Faults, fmt.Sprintf("ask %d gave %v, %v", a.Answers, m.Message, m.Err))
		}
		ctx.After(20*time.Millisecond, tick{})
	case report:
		err = ctx.Reply(tally{Count: a.Answers, Faults: a.Faults})
	}
	return err
}

// askFromOutside asks a counter through a node until the test ends. The ask in
// hand is waited for, as a load balancer does, when another node is given.
func askFromOutside(w *world, name string, through <-chan *node.Node, answers *atomic.Int64) (result func() error) {
	return background(func() error {
		for n, want := <-through, 1; n != nil; want++ {
			ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Second)
			got, err := node.Ask[int](ctx, n, name, bump{})
			if cancel(); got != want {
				w.t.Errorf("ask %d of %s through %s gave %d, %v", want, name, n.Name(), got, err)
			}
			answers.Add(1)
			select {
			case n = <-through:
			case <-time.After(5 * time.Millisecond):
			case <-w.t.Context().Done():
				return w.t.Context().Err()
			}
		}
		return nil
	})
}

func TestARollingRestartFailsNoAsk(t *testing.T) {
	count := size(20, 500)
	file := fmt.Sprintf(`
society: rolling
nodes:
  - {name: a, agents: [{name: outer, kind: counter}, {name: inner, kind: counter, count: %d}]}
  - {name: b}
  - {name: c}`, count)
	simulate(t, file, func(t *testing.T, w *world) {
		nodes := w.Running()
		w.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: time.Millisecond})
		for i, name := range numbered("inner", count) {
			w.Spawn(nodes[i%3], "asker-of-"+name, "asker", agent.Params(asker{To: name}))
		}
		var answers atomic.Int64
		through := make(chan *node.Node)
		ended := askFromOutside(w, "outer", through, &answers)

		for i := range 2 * len(nodes) {
			through <- w.Node(nodes[(i+1)%3])
			w.Drain(nodes[i%3])
			w.Restart(nodes[i%3], node.WithKinds(agent.NewKind[newCounter]("counter")))
			time.Sleep(time.Duration(i%2) * time.Second)
		}
		time.Sleep(3 * time.Second) // for a last time-out
		close(through)
		must(t, ended())

		for _, name := range numbered("inner", count) {
			if asked := w.tally("a", "asker-of-"+name).Count; asked < 100 || !nodetest.Ask[bool](w.Society, "a", name, report{}) {
				t.Fatalf("%s was asked %d times, or does not run the new build", name, asked)
			}
		}
		if answers.Load() < 100 {
			t.Errorf("only %d asks came from outside", answers.Load())
		}
	}, node.WithKinds(agent.NewKind[counter]("counter"), agent.NewKind[asker]("asker")))
}
