package agent_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
)

// Boss starts a worker, watches it and stops it.
type Boss struct {
	Hiring agent.ID
	Caller agent.Caller
}

func (b *Boss) Receive(ctx *agent.Context, msg any) (err error) {
	switch m := msg.(type) {
	case Get:
		b.Caller = ctx.Caller()
		b.Hiring, err = ctx.Spawn("worker", "counter", agent.On(ctx.Node()))
	case agent.Response:
		if m.ID == b.Hiring && m.Err == nil {
			ctx.Watch("worker")
			_, err = ctx.StopAgent("worker")
		}
	case agent.Terminated:
		err = ctx.ReplyTo(b.Caller, m.Name+" has ended")
		ctx.Stop()
	}
	return err
}

func ExampleContext_Watch() {
	n := start(agent.NewKind[Boss]("boss"))
	defer n.Close()

	check(n.Spawn(background, "b", "boss"))
	show(n, "b", Get{})
	// Output: worker has ended
}

// Tourist goes where it is told, and answers from there.
type Tourist struct {
	Trips  int
	Caller agent.Caller
}

func (t *Tourist) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case string:
		t.Caller = ctx.Caller()
		ctx.MoveTo(m)
	case agent.Moved:
		t.Trips++
		return ctx.ReplyTo(t.Caller, fmt.Sprintf("trip %d: from %s to %s", t.Trips, m.From, m.To))
	case agent.MoveFailed:
		return ctx.ReplyTo(t.Caller, "still on "+ctx.Node())
	}
	return nil
}

func ExampleContext_MoveTo() {
	kind := agent.NewKind[Tourist]("tourist")
	a := start(kind)
	defer a.Close()
	b := start(kind, a)
	defer b.Close()

	check(b.Spawn(background, "t", "tourist"))
	show(b, "t", "a")
	show(b, "t", "atlantis")
	show(b, "t", "b")
	// Output:
	// trip 1: from b to a
	// still on a
	// trip 2: from a to b
}

// Notebook has a state that is not exported fields.
type Notebook struct{ text strings.Builder }

func (n *Notebook) Snapshot() ([]byte, error) { return []byte(n.text.String()), nil }

func (n *Notebook) Restore(state []byte) error {
	_, err := n.text.Write(state)
	return err
}

func (n *Notebook) Receive(ctx *agent.Context, msg any) error {
	if word, ok := msg.(string); ok {
		n.text.WriteString(word)
		return ctx.Reply(n.text.String())
	}
	return nil
}

func ExampleSnapshotter() {
	n := start(agent.NewKind[Notebook]("notebook"))
	defer n.Close()

	check(n.Spawn(background, "n", "notebook"))
	show(n, "n", "note")
	check(n.Restart(background, "n"))
	show(n, "n", "book")
	// Output:
	// note
	// notebook
}

// Shouter is an actor that knows nothing of Rove.
type Shouter struct{}

func (*Shouter) Receive(ctx actor.Context) {
	if text, ok := ctx.Message().(string); ok {
		ctx.Respond(strings.ToUpper(text))
	}
}

var shouterKind = agent.NewActorKind("shouter", func() actor.Actor { return new(Shouter) })

func ExampleNewActorKind() {
	n := start(shouterKind)
	defer n.Close()

	check(n.Spawn(background, "loud", "shouter"))
	show(n, "loud", "hello")
	// Output: HELLO
}

func ExamplePID() {
	n := start(shouterKind)
	defer n.Close()
	check(n.Spawn(background, "loud", "shouter"))

	reply, err := n.ActorSystem().Root.RequestFuture(agent.PID("loud"), "hello", time.Minute).Result()
	fmt.Println(reply, err)
	// Output: HELLO <nil>
}
