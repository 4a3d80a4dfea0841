package agent_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/node/nodetest"
)

func TestANewNodeKnowsOfADurableSubscriberThatIsBetweenOwners(t *testing.T) {
	broker(t, `{name: durable, kind: reader, durable: true, params: {Patterns: [n.a]}}`, func(t *testing.T, s *nodetest.Society) {
		s.StopDatabase()
		s.Kill("b")
		b := s.Restart("b") // which can only reserve the name
		time.Sleep(time.Second)
		d := s.Add("d")
		if err := errors.Join(b.Publish(t.Context(), "n.a", 0), d.Publish(t.Context(), "n.a", 0)); err != nil {
			t.Fatal(err)
		}
		s.StartDatabase()
		time.Sleep(time.Minute)
		if got := logOf(s, "durable").Numbers; !slices.Equal(got, []int{0, 0}) {
			t.Errorf("it had %v", got)
		}
	})
}
