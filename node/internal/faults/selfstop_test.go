package faults

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

type quitter struct{}

func (*quitter) Receive(ctx *agent.Context, msg any) error {
	if msg == "quit" {
		ctx.Stop()
	}
	return nil
}

// The removal first asks the agent's home, and meanwhile the agent's actor ends.
func TestRemovingAnAgentThatStopsItselfEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a", "b"}, node.WithKinds(agent.NewKind[quitter]("quitter")))
		s.Spawn("a", "q", "quitter", agent.Declared())
		s.Move("q", "b")
		s.SetLink("a", "b", nodetest.Link{Delay: 100 * time.Millisecond})
		removed := make(chan error)
		go func() { removed <- s.Node("b").Remove(t.Context(), "q") }()
		synctest.Wait()
		if err := errors.Join(s.Node("b").Deliver(t.Context(), "q", "quit"), <-removed); err != nil {
			t.Error(err)
		}
	})
}
