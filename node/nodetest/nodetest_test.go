package nodetest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// standIn is a nodetest.T that panics where a test would fail.
type standIn struct {
	cleanups []func()
	lines    []string
}

type failure string

func (*standIn) Helper()                           {}
func (t *standIn) Log(args ...any)                 { t.lines = append(t.lines, fmt.Sprint(args...)) }
func (*standIn) Fatalf(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }
func (t *standIn) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }

func (t *standIn) end() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}

func TestFailuresSayWhatWentWrong(t *testing.T) {
	type kit = *nodetest.Society
	type probe = *nodetest.Probe
	for want, misuse := range map[string]func(kit, probe){
		"probe p expected a string, but got int 0 from counter": func(_ kit, p probe) {
			p.Send("counter", Get{})
			nodetest.Expect[string](p)
		},
		"probe p expected int 1, but got int 0 from counter": func(_ kit, p probe) { p.Send("counter", Get{}); p.Expect(1) },
		"probe p expected nothing, but got int 0":            func(_ kit, p probe) { p.Send("counter", Get{}); p.ExpectNothing(time.Second) },
		`nothing came in 1m0s; the last dead letter is a int from @a to q: no agent is named "q"`: func(s kit, p probe) {
			_ = s.Node("a").Send(t.Context(), "q", 1)
			p.Expect(1)
		},
		"probe p: message type chan int is not listed":        func(_ kit, p probe) { p.Send("counter", make(chan int)) },
		"counter is not running on a: a sees it running on b": func(s kit, _ probe) { s.AwaitAgent("counter", "a") },
		"node b is not failed: a sees it alive":               func(s kit, _ probe) { s.AwaitMember("b", cluster.Failed) },
		`no node is named "z"; there are a, b`:                func(s kit, _ probe) { s.Partition("z") },
		"there is a node a already":                           func(s kit, _ probe) { s.Add("a") },
		"counter replied with a int, not a string":            func(s kit, _ probe) { nodetest.Ask[string](s, "a", "counter", Get{}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			user := new(standIn)
			defer user.end()
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the test failed with %q, want %q", got, want)
				}
			}()
			s := nodetest.New(user, []string{"a", "b"}, kinds)
			s.Spawn("b", "counter", "counter")
			misuse(s, s.Probe("a", "p"))
		})
	}
}

func TestNodesLogToTheTestAndEndWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		user := new(standIn)
		s := nodetest.New(user, []string{"a", "b"})
		s.Kill("b")
		s.AwaitMember("b", cluster.Failed)
		user.end()
		if log := strings.Join(user.lines, "\n"); !strings.Contains(log, "node=a") || !strings.Contains(log, "failed") {
			t.Errorf("the log does not show b's failure:\n%s", log)
		}
		if left := s.Running(); len(left) > 0 {
			t.Errorf("%v outlived the test", left)
		}
	})
}

func TestMessagesAreEncodedBetweenNodes(t *testing.T) {
	type note struct{ Text string }
	s := nodetest.New(t, []string{"a"})
	s.Add("b", node.WithMessages(note{}))
	here, there := s.Probe("b", "here"), s.Probe("a", "there")

	here.Send("there", wrapperspb.String("hello"))
	there.Expect(wrapperspb.String("hello"))
	there.Reply("thanks")
	here.Expect("thanks")

	here.Send("there", note{"a does not list this type"})
	if u := nodetest.Expect[agent.Undeliverable](here); !errors.Is(u.Err, agent.ErrUnknownType) {
		t.Errorf("got %v, want ErrUnknownType", u.Err)
	}
}

func TestAProductionFileRunsAsItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, `
society: shop
secret: ${KEY}
nodes:
  - name: a
    gossip: a.shop.invalid:7101
    links: [{type: tcp, listen: "0.0.0.0:7102", advertise: "a.shop.invalid:7102"}]
  - name: b
    gossip: b.shop.invalid:7101
    links: [{type: tcp, listen: "0.0.0.0:7102", advertise: "b.shop.invalid:7102"}]
    agents: [{name: counter, kind: counter, params: {Total: 3}}]
`, kinds, node.WithEnv([]string{"KEY=a secret that is long enough"}))
		if got := nodetest.Ask[int](s, "a", "counter", Get{}); got != 3 {
			t.Errorf("got %d, want 3", got)
		}
	})
}

func TestRestartAsAnotherBuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a"}, kinds)
		s.Spawn("a", "old", "counter", agent.Declared())
		s.Restart("a", node.WithKinds(agent.NewKind[Counter]("tally")))
		s.Spawn("a", "new", "tally", agent.Declared())
		s.AwaitAgent("old", "a")

		if _, err := s.Start("a", node.WithGossip("nowhere")); err == nil {
			t.Error("a node started at a bad address")
		}
		a := s.Restart("a", nodetest.WithoutKinds("counter"))
		s.AwaitAgent("new", "a")
		if old, _ := a.Lookup("old"); old.Status != node.Reserved {
			t.Errorf("without its kind the agent is %s, want reserved", old.Status)
		}
	})
}

func TestAProbeFollowsADrainOverASlowLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a", "b"})
		p, q := s.Probe("a", "p"), s.Probe("b", "q")
		s.SetLink("a", "b", nodetest.Link{Delay: 100 * time.Millisecond})
		p.Send("q", 1)
		q.ExpectNothing(99 * time.Millisecond)
		s.Drain("a")
		p.Send("q", 2)
		q.Expect(1, 2)
	})
}
