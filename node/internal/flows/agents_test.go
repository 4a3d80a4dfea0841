package flows_test

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

type priceOf struct{ Item string }

func TestAStageAsksAnAgent(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		ends := newInbox[int](t)
		r.start("a", ends.at("end"), flow.Staged("total",
			flow.Stage(func(c *flow.Context, count *int, n int) error {
				*count = n
				return c.Ask("shop", priceOf{"kettle"}, time.Minute)
			}),
			flow.Last(func(_ *flow.Context, count *int, price int) (int, error) { return *count * price, nil })))
		r.Add("b", node.WithMessages(priceOf{}))
		shop := r.Probe("b", "shop")
		r.request("total", 7, nil)
		shop.Expect(priceOf{"kettle"})
		shop.Reply(6)
		ends.expect(42)
	})
}

func TestAnAgentThatDoesNotAnswerIsAskedAgain(t *testing.T) {
	inModes(t, func(t *testing.T, r *rig) {
		r.start("a", flow.Staged("curious",
			flow.Stage(func(c *flow.Context, _ *struct{}, m string) error { return c.Ask("mute", m, time.Second) }),
			flow.Last(func(_ *flow.Context, _ *struct{}, m string) (string, error) { return m, nil })))
		mute := r.Probe("a", "mute")
		_, err := callFrom[string](r, "curious", "?")
		checkSays(t, err, "ask mute", "did not answer")
		mute.Expect("?", "?", "?", "?", "?", "?")
		r.dead("@ask")
	}, onSQLite, inMemory)
}

func TestAnAgentCallsAFlowAndMoves(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		began, finish := newInbox[string](t), newGate(t)
		r.start("a b")
		r.start("c", flow.Single("double", func(c *flow.Context, n int) (int, error) {
			began.put(c.From())
			if finish.wait(); n < 0 {
				return 0, flow.Refuse(errors.New("negative"))
			}
			return 2 * n, nil
		}))
		client := r.Probe("a", "client")
		var id agent.ID
		request := func(n int) {
			client.Do(func(ctx *agent.Context) (err error) {
				id, err = flow.Request(ctx, "t", "double", n, time.Hour, r.options()...)
				return err
			})
			began.expect("client")
		}
		request(21)
		r.Move("client", "b")
		finish.open()
		client.Expect(agent.Response{ID: id, Message: 42})

		request(-1)
		checkSays(t, nodetest.Expect[agent.Response](client).Err, "flow t failed", "negative")
		client.Do(func(ctx *agent.Context) error { return flow.Send(ctx, "t", "double", 1, r.options()...) })
		began.expect("client")
	})
}
