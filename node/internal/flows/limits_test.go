package flows_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestABadInitiationIsRefusedAtOnce(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		r.start("")
		in := r.Add("a", node.WithLimits(society.Limits{Message: 1 << 20})).Initiator("test")
		long := strings.Repeat("x", 257)
		with := func(options ...flow.Option) error { return in.Send(r.ctx, "t", "e", 1, options...) }
		for want, err := range map[string]error{
			"needs a trace id":      in.Send(r.ctx, "", "e", 1),
			"trace id: ":            in.Send(r.ctx, long, "e", 1),
			"control character":     in.Send(r.ctx, "a\nb", "e", 1),
			"the limit is 256":      in.Send(r.ctx, "t", long, 1),
			"named like a stage":    in.Send(r.ctx, "t", "e.stage1", 1),
			"kept for nodes":        in.Send(r.ctx, "t", "@tell", 1),
			"cannot be nil":         in.Send(r.ctx, "t", "e", nil),
			"chan":                  in.Send(r.ctx, "t", "e", make(chan int)),
			"not JSON":              in.Send(r.ctx, "t", "e", json.RawMessage("{")),
			"the limit is 1048576":  in.Send(r.ctx, "t", "e", make([]byte, 1<<20)),
			"endpoint: the name is": in.Request(r.ctx, "t", "e", 1, flow.Return{}),
			"sender: ":              r.Node("a").Initiator("").Send(r.ctx, "t", "e", 1),
			"from 0 to ten years":   with(flow.Delay(-1)),
			"key: ":                 with(flow.Key(long)),
			"cannot have a key":     with(flow.Key("k"), flow.NonPersistent()),
			"sideload: ":            with(flow.Sideload("", "")),
			"not valid UTF-8":       with(flow.Property("p", "\xff")),
			"the limit is 65536":    with(flow.Property("p", strings.Repeat("x", 64<<10))),
		} {
			checkSays(t, err, want)
		}
		checkEqual(t, r.count(`SELECT count(*) FROM rove.messages`), 0)
	})
}

func TestAMoveOverALimitFailsItsStage(t *testing.T) {
	parts := make([]flow.Part, 1001)
	for i := range parts {
		parts[i] = flow.Part{Name: fmt.Sprint(i), To: "e", Message: i}
	}
	moves := map[string]func(*flow.Context) error{
		"the limit is 1000":   func(c *flow.Context) error { return c.Scatter(time.Second, parts...) },
		"two parts are named": func(c *flow.Context) error { return c.Scatter(time.Second, parts[0], parts[0]) },
		"must be above 0":     func(c *flow.Context) error { return c.Ask("agent", 1, 0) },
		"only an initiation":  func(c *flow.Context) error { return c.Next(1, flow.Key("k")) },
		"its caller's":        func(c *flow.Context) error { return c.Reply(1, flow.State(1)) },
		"must take a flow.Gathered": func(c *flow.Context) error {
			return c.Scatter(time.Second)
		},
		"can send 10000 messages": func(c *flow.Context) error { //nolint:unparam // an ignored error must fail the stage too
			for c.Next(1) == nil {
			}
			return nil
		},
	}
	inModes(t, func(t *testing.T, r *rig) {
		step := flow.Stage(func(c *flow.Context, _ *struct{}, which string) error { return moves[which](c) })
		r.start("a", flow.Staged("greedy", step, step).With(flow.Settings{Attempts: 1}))
		for want := range moves {
			_, err := callFrom[int](r, "greedy", want)
			checkSays(t, err, "stage greedy", want)
		}
	}, inMemory)
}

func TestABadEndpointKeepsItsNodeFromStarting(t *testing.T) {
	fine := times("e", 1)
	step := flow.Stage(func(*flow.Context, *int, int) error { return errors.ErrUnsupported })
	many := make([]flow.Step[int], 101)
	for i := range many {
		many[i] = step
	}
	for want, endpoints := range map[string][]flow.Endpoint{
		"it has 0 stages":             {flow.Staged[int]("e")},
		"it has 101 stages":           {flow.Staged("e", many...)},
		"stage 1: it has no function": {flow.Staged("e", step, flow.Step[int]{})},
		"named like a stage":          {times("e.stage2", 1)},
		"func()":                      {sink("e", func(*flow.Context, func()) error { return nil })},
		"two endpoints are named":     {fine, fine},
		"not made by package flow":    {{}},
		"workers: -1 is out of range": {fine.With(flow.Settings{Workers: -1})},
	} {
		_, err := node.Check(node.WithName("a"), node.WithEndpoints(endpoints...))
		checkSays(t, err, want)
	}
}
