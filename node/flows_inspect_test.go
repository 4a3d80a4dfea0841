package node_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

// tillShop has "order" on node a, which calls "till" on node b. Node c serves nothing.
type tillShop struct {
	*nodetest.Society
	t    *testing.T
	open atomic.Bool
}

func inTillShop(t *testing.T, test func(*testing.T, *tillShop)) {
	type basket struct{ Item string }
	synctest.Test(t, func(t *testing.T) {
		s := &tillShop{Society: nodetest.New(t, []string{"c"}), t: t}
		s.Add("a", node.WithEndpoints(flow.Staged("order",
			flow.Stage(func(c *flow.Context, b *basket, item string) error {
				b.Item = item
				return c.Request("till", item, flow.State(basket{"empty"}))
			}),
			flow.Last(func(_ *flow.Context, _ *basket, price int) (int, error) { return price, nil }),
		)))
		s.Add("b", node.WithEndpoints(flow.Single("till", func(_ *flow.Context, item string) (int, error) {
			if !s.open.Load() {
				return 0, errors.New("the till is shut")
			}
			return len(item), nil
		}).With(flow.Settings{Attempts: 2})))
		s.awaitStage("till", func(f node.FlowStage) bool { return len(f.Nodes) == 1 })
		test(t, s)
	})
}

func (s *tillShop) send(trace, to string, msg any, options ...flow.Option) {
	if s.t.Helper(); s.Node("a").Initiator("test").Send(s.t.Context(), trace, to, msg, options...) != nil {
		s.t.Fatal("cannot send", trace)
	}
}

func (s *tillShop) awaitStage(name string, ok func(node.FlowStage) bool) {
	s.t.Helper()
	s.Await(func() error {
		all, err := s.Node("c").Flows(s.t.Context())
		if err != nil || !slices.ContainsFunc(all, func(f node.FlowStage) bool { return f.Name == name && ok(f) }) {
			return errors.Join(fmt.Errorf("the stages are %+v", all), err)
		}
		return nil
	})
}

type tracedFlow struct {
	node.FlowTrace
	err error
}

// awaitTrace waits for a flow's status and its hops, in any order, as "stage@node" with a ! after a failure.
func (s *tillShop) awaitTrace(id string, status node.FlowStatus, want string) (found tracedFlow) {
	s.t.Helper()
	s.Await(func() error {
		found.FlowTrace, found.err = s.Node("c").TraceFlow(s.t.Context(), id)
		var hops []string
		for _, h := range found.Hops {
			hops = append(hops, h.Stage+"@"+h.Node+strings.Repeat("!", min(1, len(h.Failure))))
		}
		if found.Status != status || !slices.Equal(slices.Sorted(slices.Values(hops)), slices.Sorted(strings.FieldsSeq(want))) {
			return fmt.Errorf("flow %s is %s after %q (%v)", id, found.Status, hops, found.err)
		}
		return nil
	})
	return found
}

func TestDeadFlowIsTracedBrowsedAndRedrivenFromANodeWithoutEndpoints(t *testing.T) {
	inTillShop(t, func(t *testing.T, s *tillShop) {
		c, ctx := s.Node("c"), t.Context()
		for _, id := range []string{"é1", "é10", "é1|child"} {
			s.send(id, "order", "kettle")
		}
		s.awaitStage("till", func(f node.FlowStage) bool { return f.Dead == 3 && f.Failed == 6 && f.Workers == 8 && f.Oldest == 0 })
		const died = "@a order@a till@b! till@b! "
		s.awaitTrace("é1", node.FlowDead, died+died)
		s.awaitTrace("é", node.FlowUnknown, "")

		page, more, err := c.BrowseQueue(ctx, "till", node.QueueSelection{Dead: true, Trace: "é10"})
		if err != nil || more || len(page) != 1 {
			t.Fatal(page, more, err)
		}
		m := page[0]
		got := fmt.Sprintf("%s %s %d %s %s %s: %s", m.Trace, m.Node, m.Failures, m.Stack, m.Message, m.State, m.Cause)
		if want := `é10 b 2 [order.stage1] "kettle" {"Item":"empty"}: attempt 2 at stage till on node b: the till is shut`; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}

		s.open.Store(true)
		began := time.Now()
		if count, err := c.RedriveQueue(ctx, "till", node.QueueSelection{ID: m.ID}); count != 1 || err != nil {
			t.Fatal(count, err)
		}
		s.awaitTrace("é10", node.FlowFinished, "order@a till@b! till@b! till@b order.stage1@a")
		if took := time.Since(began); took > 2*time.Second {
			t.Errorf("the workers were not woken, and found it after %v", took)
		}

		// A silent node is named, and its hop is still known from the trail.
		s.Kill("a")
		for range 2 {
			if err := s.awaitTrace("é1|child", node.FlowDead, died).err; err == nil || !strings.Contains(err.Error(), "node a") {
				t.Errorf("the error is %v", err)
			}
			s.AwaitMember("a", cluster.Failed)
		}
		if count, err := c.PurgeQueue(ctx, "till", node.QueueSelection{Dead: true, Trace: "é1|child"}); count != 1 || err != nil {
			t.Fatal(count, err)
		}
		s.awaitTrace("é1|child", node.FlowFailed, "till@b! till@b!")

		s.StopDatabase()
		if err := s.awaitTrace("é1", node.FlowUnknown, "till@b! till@b! till@b! till@b!").err; err == nil || !strings.Contains(err.Error(), "database") {
			t.Errorf("the error is %v", err)
		}
	})
}

func TestWaitingMessagesOfAStageThatNoNodeServes(t *testing.T) {
	inTillShop(t, func(t *testing.T, s *tillShop) {
		c, ctx := s.Node("c"), t.Context()
		s.send("late", "nobody", 1, flow.Delay(time.Hour))
		s.send("long", "nobody", 2, flow.Sideload("padding", make([]byte, 300<<10)))
		s.send("short", "nobody", 3)
		s.send("parked", "nobody", 4, flow.NonPersistent())
		time.Sleep(time.Second)
		s.awaitStage("nobody", func(f node.FlowStage) bool {
			return f.Nodes == nil && f.Ready == 2 && f.Delayed == 1 && f.Waiting == 1 && f.Oldest >= time.Second
		})
		if found := s.awaitTrace("parked", node.FlowUnderWay, ""); found.Messages[0].Status != node.FlowHeld || found.Messages[0].Node != "a" {
			t.Errorf("%+v", found)
		}
		browse := func(name string, which node.QueueSelection, want string) []node.QueuedMessage {
			t.Helper()
			page, more, err := c.BrowseQueue(ctx, name, which)
			var got string
			for _, m := range page {
				text, _ := m.Message.(json.RawMessage)
				got += m.Trace + "=" + string(text) + " "
			}
			if got += fmt.Sprint(more, err); got != want {
				t.Fatalf("%s %+v: got %q, want %q", name, which, got, want)
			}
			return page
		}
		page := browse("nobody", node.QueueSelection{}, "long= short=3 late=1 false <nil>")
		browse("nobody", node.QueueSelection{ID: page[0].ID}, "long=2 false <nil>")
		browse("nobody", node.QueueSelection{Skip: 1, Limit: 1}, "short=3 true <nil>")
		browse("order.stage1", node.QueueSelection{}, "false <nil>")

		s.Spawn("b", "nobody", queue.Kind)
		browse("nobody", node.QueueSelection{}, "false <nil>")
		for name, which := range map[string]node.QueueSelection{"nobody": {Trace: "short"}, "flow/nobody": {Limit: -1}, "flow/": {}} {
			if _, err := c.PurgeQueue(ctx, name, which); !errors.Is(err, agent.ErrInvalid) {
				t.Errorf("purge %s %+v: %v", name, which, err)
			}
		}
		if count, err := c.PurgeQueue(ctx, "flow/nobody", node.QueueSelection{Limit: 2}); count != 2 || err != nil {
			t.Fatal(count, err)
		}
		browse("flow/nobody", node.QueueSelection{}, "late=1 false <nil>")

		s.Set(society.TypeEndpoint, "till", `{"stopped": true}`, "b")
		s.awaitStage("till", func(f node.FlowStage) bool {
			return f.Nodes == nil && f.Workers == 0 && slices.Equal(f.Stopped, []string{"b"})
		})
	})
}

func TestDeadNonPersistentMessageIsResent(t *testing.T) {
	inTillShop(t, func(t *testing.T, s *tillShop) {
		s.send("light", "order", "kettle", flow.NonPersistent())
		s.awaitTrace("light", node.FlowFailed, "order@a till@b! till@b!")
		b := s.Node("b")
		s.Await(func() error {
			if len(b.DeadLetters()) == 0 {
				return errors.New("no dead letter")
			}
			return nil
		})
		s.open.Store(true)
		if count, err := b.Resend(t.Context(), b.DeadLetters()[0].ID); count != 1 || err != nil {
			t.Fatal(count, err)
		}
		s.awaitTrace("light", node.FlowFinished, "order@a till@b! till@b! till@b order.stage1@a")
	})
}

func TestLookingAtFlowsCreatesNoDatabase(t *testing.T) {
	data, ctx := t.TempDir(), t.Context()
	n := startAlone(data)
	defer n.Close()
	stages, errFlows := n.Flows(ctx)
	found, errTrace := n.TraceFlow(ctx, "x")
	count, errRedrive := n.RedriveQueue(ctx, "flow/x", node.QueueSelection{})
	if err := errors.Join(errFlows, errTrace, errRedrive); err != nil || stages != nil || found.Status != node.FlowUnknown || count != 0 {
		t.Error(stages, found, count, err)
	}
	if _, err := os.Stat(society.DatabaseFile(data, "rove")); !errors.Is(err, os.ErrNotExist) {
		t.Error("the database exists:", err)
	}
}
