package mts_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/proto/linkpb"
)

type (
	// burst asks a pump to send one message many times.
	burst struct {
		To       string
		Protobuf bool
		Count    int
	}
	reading struct{ Value int }
	pump    struct{ Caller agent.Caller }
)

func (p *pump) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case burst:
		var each any = reading{1000}
		if m.Protobuf {
			each = &linkpb.Location{Epoch: 1000}
		}
		for range m.Count {
			if err := ctx.Send(m.To, each); err != nil {
				return err
			}
		}
		p.Caller = ctx.Caller()
		ctx.Flush()
	case agent.Response:
		return ctx.ReplyTo(p.Caller, true)
	}
	return nil
}

// The only allocations of a message are those of the copy that its receiver gets.
func TestAllocationsForEachMessage(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector, sync.Pool drops what it is given")
	}
	a, _ := pair(t, node.WithKinds(agent.NewKind[pump]("pump", burst{}, reading{})))
	check(t, a.Spawn(t.Context(), "pump", "pump"))
	for _, c := range []struct {
		burst
		copies float64
	}{{burst{"near", false, 2000}, 0}, {burst{"near", true, 2000}, 1}, {burst{"far", false, 2000}, 2}, {burst{"far", true, 2000}, 1}} {
		const rounds = 100
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range rounds {
			_, err := node.Ask[bool](t.Context(), a, "pump", c.burst)
			check(t, err)
		}
		runtime.ReadMemStats(&after)
		if each := float64(after.Mallocs-before.Mallocs) / float64(rounds*c.Count); each > c.copies+0.75 { // a collection takes the spare envelopes
			t.Errorf("%+v: %.2f allocations for each message, want %v", c.burst, each, c.copies)
		}
	}
}

// sleeper blocks on a number until it is released.
type sleeper struct{}

var entered, released = make(chan struct{}), make(chan struct{})

func (*sleeper) Receive(_ *agent.Context, msg any) error {
	if _, ok := msg.(int); ok {
		entered <- struct{}{}
		<-released
	}
	return nil
}

// On a quiet connection, that handler runs on the goroutine that read its message.
func TestABlockedHandlerDoesNotStopItsConnection(t *testing.T) {
	a, b := pair(t, node.WithKinds(agent.NewKind[sleeper]("sleeper")))
	check(t, b.Spawn(t.Context(), "sleeper", "sleeper"))
	for range 20 {
		check(t, a.Deliver(t.Context(), "sleeper", "awake"))
		check(t, a.Send(t.Context(), "sleeper", 1))
		<-entered
		check(t, a.Deliver(t.Context(), "far", true))
		released <- struct{}{}
	}
}
