package observe_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts/aspect/observe"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func TestAgentStatusMovesWithItsAgent(t *testing.T) {
	simulate(t, "{type: agent-status}", func(t *testing.T, w *world) {
		statusOf := func(on, name string) (s observe.AgentStatus) {
			synctest.Wait()
			must(t, json.Unmarshal(w.get(on, "agent-status", "/agent?name="+name).Body.Bytes(), &s))
			return s
		}
		began := time.Now()
		w.ann.Send("bob", "one")
		w.ann.Send("bob", "two")
		w.bob.Expect("one", "two")
		w.ann.Send("nobody", "lost")
		time.Sleep(time.Second)
		if s := statusOf("a", "ann"); s.Pending != 1 {
			t.Errorf("with one message pending: %+v", s)
		}
		nodetest.Expect[agent.Undeliverable](w.ann)
		w.Move("ann", "b")
		s := statusOf("b", "ann")
		if s.Sent.Messages != 3 || !s.LastSent.Equal(began) || s.Returned != 1 || !strings.Contains(s.LastError, "nobody") || s.Pending != 0 {
			t.Errorf("after its move: %+v", s)
		}
		if s := statusOf("b", "bob"); s.Received.Messages != 2 || s.LastReceived.Before(began) {
			t.Errorf("after two messages that came twice: %+v", s)
		}
		if code := w.get("a", "agent-status", "/agent?name=ann").Code; code != http.StatusNotFound {
			t.Errorf("its old node answers %d", code)
		}
		for i := range 110 {
			w.Probe("b", fmt.Sprint("idle-", i))
		}
		if r := report[observe.AgentStatuses](w, "b", "agent-status"); r.Total != 113 || len(r.Agents) != 100 || r.Agents[0].Name != "ann" {
			t.Errorf("the report has %d of %d, first %+v", len(r.Agents), r.Total, r.Agents[0])
		}
	}, twice)
}

func TestStatistics(t *testing.T) {
	simulate(t, "{type: statistics}", func(t *testing.T, w *world) {
		w.ann.Send("bob", strings.Repeat("x", 20_000))
		nodetest.Expect[string](w.bob)
		time.Sleep(time.Second) // for its acknowledgement, which makes room
		w.Sever("a", "b")
		w.ann.Do(func(ctx *agent.Context) error {
			_ = ctx.Send("bob", strings.Repeat("x", 20_000))
			_ = ctx.Send("bob", strings.Repeat("x", 20_000)) // over the channel's limit
			return nil
		})
		synctest.Wait()
		r := report[observe.Statistics](w, "a", "statistics")
		if r.Sent.Bytes/20_000 != 2 || r.Refused != 1 || r.Sizes[32768] != 2 || r.Forwarded["tcp"].Bytes < 40_000 || r.Queues["pending"] < 1 {
			t.Errorf("the sender has %+v", r)
		}
		if r := report[observe.Statistics](w, "b", "statistics"); r.Received.Bytes < 20_000 {
			t.Errorf("the receiver has %+v", r)
		}
		families, err := w.Node("a").Metrics().Gather()
		must(t, err)
		var sent, large uint64
		for _, f := range families {
			switch m := f.GetMetric()[0]; f.GetName() {
			case "rove_mts_sent_messages_total":
				sent = uint64(m.GetCounter().GetValue())
			case "rove_mts_message_size_bytes":
				large = m.GetHistogram().GetSampleCount() - m.GetHistogram().GetBucket()[7].GetCumulativeCount()
			}
		}
		if sent != r.Sent.Messages || large != 2 {
			t.Errorf("the metrics have %d messages, %d of them over 16 KiB", sent, large)
		}
	}, node.WithLimits(society.Limits{Channel: 32 << 10}))
}

func TestSendTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, "society: s\nnodes: [{name: a, aspects: [{type: send-time}]}, {name: b, agents: [{name: clock, kind: clock}]}]",
			node.WithKinds(agent.NewKind[clock]("clock")))
		s.SetLink("a", "b", nodetest.Link{Delay: 100 * time.Millisecond})
		sent := time.Now()
		got, err := time.Parse(time.RFC3339Nano, nodetest.Ask[string](s, "a", "clock", "when"))
		if err != nil || !got.Equal(sent) {
			t.Errorf("sent at %v, and the receiver reads %v, %v", sent, got, err)
		}
	})
}

type clock struct{}

func (*clock) Receive(ctx *agent.Context, msg any) error {
	if msg == "when" {
		return ctx.Reply(ctx.Attribute(observe.SendTime))
	}
	return nil
}

func TestWatcherIsCalledOnceForEachMessage(t *testing.T) {
	var mu sync.Mutex
	var calls []string
	note := func(kind string) func(observe.Event) {
		return func(e observe.Event) {
			if e.From != "ann" { // a probe is driven by messages
				return
			}
			msg, err := e.Message()
			mu.Lock()
			defer mu.Unlock()
			calls = append(calls, fmt.Sprintln(kind, e.From, e.To, e.Seq, e.Type, msg, err, e.Attribute("k")))
		}
	}
	simulate(t, "", func(t *testing.T, w *world) {
		w.ann.Send("bob", "one", agent.Attribute("k", "v"))
		w.ann.Send("bob", 2)
		w.bob.Expect("one", 2)
		synctest.Wait()
		mu.Lock()
		defer mu.Unlock()
		const want = "received ann bob 1 string one <nil> v\nreceived ann bob 2 int 2 <nil> \nsent ann bob 1 string one <nil> v\nsent ann bob 2 int 2 <nil> \n"
		if slices.Sort(calls); strings.Join(calls, "") != want {
			t.Errorf("the calls are %q", calls)
		}
	}, twice, node.WithAspects(observe.Watcher{Sent: note("sent"), Received: note("received")}.Aspect()))
}

func TestMessageTraceSpansNodes(t *testing.T) {
	simulate(t, "{type: message-trace, prefix: bo}", func(t *testing.T, w *world) {
		w.SetLink("a", "b", nodetest.Link{Delay: 30 * time.Millisecond})
		for i := range 4 {
			w.ann.Send("bob", i)
			w.bob.Expect(i)
		}
		r := report[struct {
			Traced int
			Hops   []struct {
				From       string
				Messages   int
				MeanMicros float64
			}
			Recent []struct{ Seq int }
		}](w, "b", "message-trace")
		if r.Traced != 4 || len(r.Hops) != 6 || r.Recent[2].Seq != 3 {
			t.Fatalf("the report is %+v", r)
		}
		for _, h := range r.Hops {
			if h.Messages != 4 || (h.From == "DestinationLink") != (h.MeanMicros >= 30_000) {
				t.Errorf("with a link that takes 30 ms: %+v", h)
			}
		}
	}, twice)
}

func TestMessageTraceSamples(t *testing.T) {
	simulate(t, "{type: message-trace, sample: 10}", func(t *testing.T, w *world) {
		for i := range 1000 {
			must(t, w.Node("a").Send(t.Context(), "bob", i))
		}
		must(t, w.Node("a").Deliver(t.Context(), "bob", "last"))
		if r := report[struct{ Traced int }](w, "b", "message-trace"); r.Traced < 20 || r.Traced > 250 {
			t.Errorf("%d of 1000 were traced", r.Traced)
		}
	})
}
