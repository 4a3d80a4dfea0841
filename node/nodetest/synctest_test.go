package nodetest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// This is the test that docs/testing.md begins with.
func TestCounterOutlastsAPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a", "b"},
			node.WithKinds(agent.NewKind[Counter]("counter", Add{}, Get{})))
		s.Spawn("b", "counter", "counter")
		client := s.Probe("a", "client")
		s.AwaitAgent("counter", "b")

		s.Partition("b")
		client.Send("counter", Add{7})
		client.Send("counter", Get{})
		client.ExpectNothing(5 * time.Minute)

		s.Heal()
		client.Expect(7)
	})
}
