package watch_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	// Nap keeps a clerk's handler from returning.
	Nap struct{ For time.Duration }
	// Clerk takes any other message without an answer.
	Clerk struct{ Seen int }
)

func (c *Clerk) Receive(_ *agent.Context, msg any) error {
	if nap, ok := msg.(Nap); ok {
		time.Sleep(nap.For)
	}
	c.Seen++
	return nil
}

// longNap outlasts every case.
const longNap = 40 * time.Second

// world has the probe ann on node a, and the clerk bob on b.
type world struct {
	*nodetest.Society
	t   *testing.T
	ann *nodetest.Probe
}

func simulate(t *testing.T, f func(t *testing.T, w world), options ...node.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(longNap) }) // after the nodes have ended
		options = append(options, node.WithKinds(agent.NewKind[Clerk]("clerk", Nap{})), node.WithLogger(slog.New(slog.DiscardHandler)))
		s := nodetest.New(t, []string{"a", "b", "c"}, options...)
		s.Spawn("b", "bob", "clerk")
		w := world{s, t, s.Probe("a", "ann")}
		time.Sleep(time.Second)
		f(t, w)
	})
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}
