package flows_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

func TestSideloadsGoWithTheNextMessageOnly(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		look := func(c *flow.Context, m string) {
			for _, name := range []string{"bytes", "text", "attached"} {
				if data, ok := c.Sideload(name); ok {
					m += fmt.Sprintf(" %s=%q", name, data)
				}
			}
			_ = seen.keep(c, m)
		}
		r.start("a", flow.Staged("caller",
			flow.Stage(func(c *flow.Context, _ *struct{}, m string) error {
				look(c, m)
				c.Attach("attached", []byte("x"))
				return errors.Join(c.Request("callee", "first"), c.Request("callee", "second"))
			}),
			flow.Stage(func(c *flow.Context, _ *struct{}, m string) error { look(c, m); return nil })))
		r.start("b", flow.Single("callee", func(c *flow.Context, m string) (string, error) { look(c, m); return "reply", nil }))
		r.send("caller", "start", flow.Sideload("bytes", []byte{0, 255}), flow.Sideload("text", ""))
		seen.expect(`start bytes="\x00\xff" text=""`, `first attached="x"`, "second", "reply", "reply")
	})
}

func TestPropertiesFollowTheFlow(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		look := func(c *flow.Context, _ int) error {
			return seen.keep(c, c.Stage()+":"+c.Property("user")+c.Property("down")+c.Property("up"))
		}
		r.start("a", sink("end", look), sink("child", look), flow.Staged("caller",
			flow.Stage(func(c *flow.Context, _ *struct{}, n int) error {
				c.SetProperty("down", "D")
				return errors.Join(c.Request("callee", n), c.Initiator().Send(c, "child", "child", n, r.options()...))
			}),
			flow.Last(func(c *flow.Context, _ *struct{}, n int) (int, error) { return n, look(c, n) })))
		r.start("b", flow.Single("callee", func(c *flow.Context, n int) (int, error) {
			defer c.SetProperty("up", "U")
			return n, look(c, n)
		}))
		r.request("caller", 0, nil, flow.Property("user", "ann"))
		seen.expect("child:ann", "callee:annD", "caller.stage1:annDU", "end:annDU")
	})
}

func TestAChildFlowBeginsWithItsParentsCommit(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		r.start("a",
			sink("child", func(c *flow.Context, attempt int) error {
				return seen.keep(c, fmt.Sprint(c.TraceID(), " ", c.From(), " ", attempt))
			}),
			sink("parent", func(c *flow.Context, _ int) (err error) {
				for _, trace := range []string{"child", "!child"} {
					err = errors.Join(err, c.Initiator().Send(c, trace, "child", c.Attempt(), r.options()...))
				}
				if c.Attempt() == 1 {
					return errors.New("not yet")
				}
				return err
			}).With(flow.Settings{Backoff: time.Millisecond}))
		must(t, r.from("a").Send(r.ctx, "parent", "parent", 0, r.options()...))
		seen.expect("parent|child parent 2", "child parent 2")
		r.settle()
		seen.expectNoMore()
	})
}

func TestEveryLogLineOfAFlowHasItsTraceID(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		r.start("a", flow.Staged("noisy",
			flow.Stage(func(c *flow.Context, _ *struct{}, n int) error {
				c.Logger().Info("noisy speaks")
				c.AfterCommit(func() { panic("in the hook") })
				return c.Next(n)
			}),
			flow.Last(func(*flow.Context, *struct{}, int) (int, error) { return 0, errors.New("no") }),
		).With(flow.Settings{Attempts: 2, Backoff: time.Millisecond}))
		must(t, r.from("a").Send(r.ctx, "order-7", "noisy", 0, r.options()...))
		for _, text := range []string{"noisy speaks", "a stage ran", "in the hook", "will be tried again", "its message is dead"} {
			r.awaitLog(text)
		}
		for _, line := range r.log.with("noisy") {
			checkSays(t, line, "trace=order-7", "node=a")
		}
	})
}

func TestInterceptorsWrapStagesAndSeeMessages(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		events, ended := newInbox[string](t), newInbox[string](t)
		wrap := func(name string) func(*flow.Context, func() error) error {
			return func(c *flow.Context, run func() error) error {
				events.put(name + " " + c.Stage())
				if err := run(); err != nil {
					events.put(name + " hides " + err.Error())
				}
				return nil
			}
		}
		r.start("")
		r.Add("a", node.WithInterceptors(flow.Interceptor{Stage: wrap("outer")}, flow.Interceptor{
			Stage: wrap("inner"),
			Sending: func(ctx context.Context, m flow.Outgoing) error {
				if m.To == "secret" {
					return errors.New("not allowed")
				}
				_, inStage := ctx.(*flow.Context)
				events.put(fmt.Sprint(m.From, " sends ", m.Message, " to ", m.To, " ", inStage))
				m.Properties["stamp"] += "!"
				return nil
			},
			Ended: func(a flow.Attempt) { ended.put(fmt.Sprint(a.TraceID, " ", a.Stage, " ", a.Number, a.Err, a.Dead)) },
		}), node.WithEndpoints(flow.Single("echo", func(c *flow.Context, m string) (string, error) {
			if m == "bad" {
				return "", flow.Refuse(errors.New("refusal"))
			}
			return m + c.Property("stamp"), nil
		})))

		checkCall(r, "echo", "hi", "hi!")
		for _, want := range []string{"test sends hi to echo false", "outer echo", "inner echo", "echo sends hi! to a caller on node a true"} {
			events.expect(want)
		}
		ended.expect("t echo 1 <nil> false")

		_, err := callFrom[string](r, "echo", "bad")
		checkSays(t, err, "refusal")
		ended.expect("t echo 1 refusal true")
		checkSays(t, r.from("a").Send(r.ctx, "t", "secret", 0, r.options()...), "not allowed")
	})
}
