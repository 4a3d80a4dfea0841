package route_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

type (
	Job struct {
		Key  string
		N    int
		Bad  bool
		Load []byte
	}
	// Who is answered with the sink's name.
	Who struct{ Customer *Customer }
	// Customer is nested, to be a key.
	Customer struct{ AccountID int }
)

// journals has each test's record of what its sinks handled, which outlasts their nodes.
var journals sync.Map

type entry struct {
	sink string
	Job
}

type journal struct {
	mu      sync.Mutex
	entries []entry
}

// sink takes Pace over a job, and fails a bad one.
type sink struct {
	Test string
	Pace time.Duration
}

func (s *sink) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case Job:
		if time.Sleep(s.Pace); m.Bad {
			return errors.New("a secret flaw")
		}
		found, _ := journals.Load(s.Test)
		j := found.(*journal)
		j.mu.Lock()
		defer j.mu.Unlock()
		m.Load = nil
		j.entries = append(j.entries, entry{ctx.Name(), m})
	case Who, string:
		return ctx.Reply(ctx.Name())
	}
	return nil
}

// lab has nodes a, b and c. Routes start on b, and the test calls from a.
type lab struct {
	*nodetest.Society
	journal
	t *testing.T
}

func inLab(t *testing.T, test func(*lab), options ...node.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := &lab{t: t}
		journals.Store(t.Name(), &l.journal)
		options = append(options, node.WithKinds(agent.NewKind[sink]("sink", Job{}, Who{})))
		l.Society = nodetest.New(t, []string{"a", "b", "c"}, options...)
		test(l)
	})
}

func (l *lab) must(err error) {
	if l.t.Helper(); err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) sinks(on string, pace time.Duration, names ...string) {
	for _, name := range names {
		l.Spawn(on, name, "sink", agent.Params(sink{l.t.Name(), pace}))
		l.AwaitAgent(name, on)
	}
}

func (l *lab) set(name string, s route.Settings) {
	l.t.Helper()
	l.must(l.Node("a").SetRoute(l.t.Context(), name, s, agent.On("b")))
}

func (l *lab) send(msg any, options ...agent.SendOption) {
	l.t.Helper()
	l.must(l.Node("a").Send(l.t.Context(), "r", msg, options...))
}

func (l *lab) deliver(msg any, options ...agent.SendOption) error {
	return l.Node("a").Deliver(l.t.Context(), "r", msg, options...)
}

func (l *lab) reaches(want string, msg any, options ...agent.SendOption) {
	l.t.Helper()
	if got, err := node.Ask[string](l.t.Context(), l.Node("a"), "r", msg, options...); got != want {
		l.t.Errorf("%+v reached %q, %v; want %s", msg, got, err, want)
	}
}

func (l *lab) fails(err, class error, text string) {
	l.t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		l.t.Errorf("got %v; want %v with %q", err, class, text)
	}
}

func (l *lab) status() route.Status {
	l.t.Helper()
	s, err := l.Node("a").Route(l.t.Context(), "r")
	l.must(err)
	return s
}

func (l *lab) handled() []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// shares waits for n jobs to be handled, and counts them by sink.
func (l *lab) shares(n int) map[string]int {
	l.t.Helper()
	l.Await(func() error {
		if got := len(l.handled()); got != n {
			return fmt.Errorf("%d jobs of %d are handled", got, n)
		}
		return nil
	})
	shares := map[string]int{}
	for _, e := range l.handled() {
		shares[e.sink]++
	}
	return shares
}
