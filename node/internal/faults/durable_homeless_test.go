package faults

import (
	"errors"
	"sync"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/node/nodetest"
)

// Node b cannot run x, and claims its row only to stop it. By then x has stopped itself.
func TestAnAgentThatStopsWhileItsRowIsClaimedKeepsItsLastMessages(t *testing.T) {
	simulateOffice(t, "a", func(t *testing.T, o *office) {
		b := o.Add("b", nodetest.WithoutKinds("clerk"))
		p := o.Probe("b", "p")
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.wantLog("b", "x", "Started")
		o.Partition("a")
		o.AwaitMember("a", cluster.Failed, "b")

		claiming := make(chan struct{})
		hold := sync.OnceFunc(func() { close(claiming); <-o.gate })
		o.database.BeforeClaim(func(by vault.Owner) {
			if by.Node == "b" {
				hold()
			}
		})
		stopped := background(func() error { return b.Stop(t.Context(), "x") })
		<-claiming
		o.do("a", "x", func(ctx *agent.Context) error { ctx.Stop(); return ctx.Send("p", "farewell") })
		o.Await(func() error {
			if o.row("x").Incarnation != 0 {
				return errors.New("it has not stopped")
			}
			return nil
		})
		o.Kill("a")
		o.open()

		p.Expect("farewell")
		wantError(t, stopped(), agent.ErrUnknownName)
		o.awaitRows(0)
		o.Await(func() error { return b.Spawn(t.Context(), "x", "worker") }) // after the next survey
	})
}
