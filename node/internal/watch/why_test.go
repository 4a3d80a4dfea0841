package watch_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/watch"
	"github.com/rove-agents/rove/society"
)

// why asks node c, and wants a cause, who is at fault as "agent@node", and a pattern for each step.
func (w world) why(name string, cause watch.Cause, atFault string, steps ...string) {
	w.t.Helper()
	began := time.Now()
	x, err := w.Node("c").Why(w.t.Context(), name)
	must(w.t, err)
	ok := x.Cause == cause && x.Culprit+"@"+x.Node == atFault && len(x.Steps) == len(steps) && time.Since(began) < 5*time.Second
	for i := 0; ok && i < len(steps); i++ {
		ok = regexp.MustCompile(steps[i]).MatchString(x.Steps[i].Text)
	}
	if !ok {
		w.t.Fatalf("after %v: %+v\nwant %s, %s and %q", time.Since(began), x, cause, atFault, steps)
	}
}

func (w world) request(from interface {
	Do(func(*agent.Context) error)
}, to string) {
	from.Do(func(ctx *agent.Context) error { _, err := ctx.Request(to, "well?", time.Minute); return err })
}

func TestWhyIdle(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.why("bob", watch.Idle, "@", "^bob on b is idle: it has no mail, and waits for nothing$")
		w.ann.Do(func(ctx *agent.Context) error { ctx.After(time.Hour, "wake"); return nil })
		w.why("ann", watch.Idle, "@", "next timer is due in (1h0m0s|59m)")
		if _, err := w.Node("c").Why(t.Context(), "nobody"); !errors.Is(err, agent.ErrUnknownName) {
			t.Error(err)
		}
	})
}

func TestWhyAQueueKeepsItsWork(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.Spawn("b", "jobs", queue.Kind)
		w.why("jobs", watch.Idle, "@", "^jobs on b is idle")
		must(t, w.Node("a").Deliver(t.Context(), "jobs", "job"))
		w.why("jobs", watch.Consumers, "jobs@b", "^jobs on b is a queue with 1 message ready, and no consumer listens to it$")
	})
}

func TestWhySlowHandler(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.ann.Send("bob", "first")
		w.ann.Send("bob", Nap{longNap})
		w.ann.Send("bob", "later")
		time.Sleep(12 * time.Second)
		w.why("ann", watch.SlowHandler, "bob@b", `^ann on a has waited 12s for bob to handle [23] messages$`,
			`^bob on b has been in one call of its handler for 1[23]s; its oldest unfinished message is a watch_test.Nap from ann; its mailbox has 2$`)
	})
}

func TestWhyFullChannel(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.ann.Do(func(ctx *agent.Context) error {
			for ctx.Send("bob", Nap{100 * time.Millisecond}) == nil {
			}
			return nil
		})
		time.Sleep(350 * time.Millisecond)
		w.why("ann", watch.SlowHandler, "bob@b", `^ann on a has a full channel to bob, with \d+ messages .* takes no mail`, "^bob on b handles its mail more slowly")
	}, node.WithLimits(society.Limits{Channel: 32 << 10}))
}

func TestWhyUnreachable(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.Sever("a", "b") // both still hear c
		w.ann.Send("bob", 1)
		time.Sleep(4 * time.Second)
		w.why("ann", watch.Unreachable, "@b", "^ann on a has 1 message for bob$", "^node a cannot reach node b, where bob is$")
		w.why("bob", watch.Unreachable, "@b", "^bob on b waits for 1 message from ann$", "^node a cannot reach node b")
		w.Kill("b")
		w.why("bob", watch.Unreachable, "@b", "^bob on b cannot be reached: node b ")
	})
}

func TestWhyUnknownName(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.ann.Send("bbo", 1)
		w.why("ann", watch.UnknownName, "bbo@", "^ann on a has 1 message for bbo$", `^no agent is named "bbo"`)
	})
}

func TestWhyDatabase(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.Spawn("b", "dora", "clerk", agent.Durable())
		w.StopDatabase()
		w.ann.Send("dora", 1)
		time.Sleep(2 * time.Second)
		w.why("ann", watch.Database, "@b", "^ann on a has waited .* for dora", "^dora on b waits for the database: node b cannot use the database: ")
	})
}

func TestWhyMove(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		move := func(name, from, to string) {
			go func() { _ = w.Node(from).Move(t.Context(), name, to) }()
			time.Sleep(time.Second)
		}
		w.ann.Send("bob", Nap{longNap})
		time.Sleep(time.Second)
		move("bob", "b", "a")
		w.why("bob", watch.SlowHandler, "bob@b", "^bob on b is moving from b to a, and after .* waiting for its handler", "one call of its handler")
		w.Sever("a", "b")
		move("ann", "a", "b")
		w.why("ann", watch.Move, "@b", "^ann on a is moving from a to b, and after .* waiting for b to accept it$")
	})
}

func TestWhyStepper(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.addStepper("a", "bob")
		w.ann.Send("bob", 1)
		const held = "^the stepper of node a holds the mail for bob"
		w.why("ann", watch.Stepper, "@a", "^ann on a has 1 message for bob$", held)
		w.why("bob", watch.Stepper, "@a", "^bob on b waits for 1 message from ann$", held)
	})
}

func (w world) addStepper(on, holding string) {
	_, err := w.Node(on).Configuration(on).Edit(w.t.Context(), society.Edit{
		Op: society.Add, Type: society.TypeAspect, Body: []byte(strings.ReplaceAll(`{"type": "stepper", "hold": ["X"]}`, "X", holding)),
	})
	must(w.t, err)
}

func TestWhyRequestsAndWork(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		cy := w.Probe("c", "cy")
		w.request(w.ann, "cy")
		time.Sleep(time.Second)
		w.why("ann", watch.Reply, "cy@c", "^ann on a waits for a reply from cy, for up to 59s more$", "^cy on c has no mail left, and has not replied$")
		cy.Do(func(ctx *agent.Context) error {
			ctx.Go(func(ctx context.Context) (any, error) { <-ctx.Done(); return nil, ctx.Err() })
			return nil
		})
		time.Sleep(time.Second)
		w.why("ann", watch.Background, "cy@c", "reply from cy", "^cy on c waits for 1 function")
		w.request(cy, "ann")
		time.Sleep(time.Second)
		w.why("ann", watch.Cycle, "ann@", "reply from cy", "reply from ann", "^cy and ann wait for each other, in a circle of 2 agents$")
	})
}

func TestWhySurvey(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.Probe("c", "cy").Do(func(ctx *agent.Context) error { return ctx.Subscribe("prices") })
		time.Sleep(time.Second)
		w.ann.Do(func(ctx *agent.Context) error {
			_, err := ctx.Survey("prices", "well?", agent.All, time.Minute)
			return err
		})
		time.Sleep(time.Second)
		w.why("ann", watch.Reply, "@", "^ann on a waits for answers on the topic prices, for up to 59s more; it has not heard from 1 subscriber, first cy$")
	})
}

func TestWhyFlush(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.ann.Send("bob", Nap{longNap})
		w.ann.Do(func(ctx *agent.Context) error { ctx.Flush(); return nil })
		w.why("ann", watch.Reply, "@", "^ann on a waits for a flush of what it has sent; bob has yet to handle 1 message$")
	})
}
