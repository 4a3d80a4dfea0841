package agent_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestAnOfferIsListedUntilItIsRetracted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a", "b"})
		seller := s.Probe("a", "seller")
		expect := func(want ...string) {
			t.Helper()
			time.Sleep(5 * time.Second)
			topics, err := s.Node("b").Topics(t.Context())
			var got []string
			for _, topic := range topics {
				if slices.Contains(topic.Publishers, "seller") {
					got = append(got, topic.Name)
				}
			}
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("it offers %q, want %q; error %v", got, want, err)
			}
		}
		for _, topic := range []string{"prices", "stock"} {
			seller.Do(func(ctx *agent.Context) error { return ctx.Offer(topic) })
		}
		expect("prices", "stock")
		seller.Do(func(ctx *agent.Context) error { ctx.Retract("prices"); return nil })
		expect("stock")
	})
}
