package faults

import (
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

// Both nodes share this heap, so each is well under the limit if their sum is.
const heapLimit = 256

func TestAFloodOfABlockedAgentLevelsOffAndPasses(t *testing.T) {
	type flood struct{ senders, bytes int }
	for _, f := range size([]flood{{1, 1000}, {100, 4000}}, []flood{{1, 16}, {1, 1000}, {100, 16}, {100, 1000}, {100, 1 << 20}, {10_000, 1000}}) {
		file := fmt.Sprintf(`
society: flood
nodes:
  - {name: a, agents: [{name: source, kind: worker, count: %d}]}
  - {name: b, agents: [{name: sink, kind: worker}, {name: other, kind: worker}]}`, f.senders)
		simulateCase(t, fmt.Sprintf("%d senders of %d bytes", f.senders, f.bytes), file, func(t *testing.T, w *world) {
			sources, before := numbered("source", f.senders), heap()
			w.post("b", "sink", block{})
			for _, name := range sources {
				w.post("a", name, stream{To: "sink", Count: math.MaxInt, Size: f.bytes, Batch: 8, Retry: 5 * time.Second})
			}
			time.Sleep(20 * time.Second)
			full := heap()
			wantFlowing(w)
			time.Sleep(10 * time.Second)
			later := heap()
			out, in := w.status("a").Transport.Outbound, w.status("b").Transport.Inbound
			buffers := float64(f.senders) / 1000 // of the link, which come and go with the senders' probes
			if later > heapLimit || later > full+2+buffers || out < 16<<20 {
				t.Errorf("the heap went from %.0f to %.0f MB, with %d bytes waiting", full, later, out)
			}

			for _, name := range sources {
				w.tell("a", name, stream{})
			}
			w.open()
			sent := 0
			for _, name := range sources {
				sent += w.tally("a", name).Sent
			}
			w.Timeout = 10 * time.Minute
			w.awaitCount("b", "sink", sent)
			time.Sleep(2 * time.Minute)
			after := heap()
			t.Logf("heap of both nodes: %.0f MB before, %.0f flooded, %.0f after; %d messages, %d MiB outbound, %d inbound",
				before, later, after, sent, out>>20, in>>20)
			if after > before+5+float64(f.senders)/1000 {
				t.Errorf("the heap was %.0f MB before the flood, and is %.0f after it", before, after)
			}
		})
	}
}

// wantFlowing checks that a caller and a new agent on a get through to b at once.
func wantFlowing(w *world) {
	w.t.Helper()
	began := time.Now()
	w.Spawn("a", "bystander", "worker")
	w.tell("a", "bystander", stream{To: "other", Count: 2000, Size: 100, Batch: 10})
	w.awaitCount("a", "other", 2000)
	if took := time.Since(began); took > time.Second {
		w.t.Errorf("other agents needed %v of virtual time beside the flood", took)
	}
}

var tight = node.WithLimits(society.Limits{Channel: 256 << 10, Node: 1 << 20})

func TestManySendersToOneBlockedAgentLeaveRoomForOthers(t *testing.T) {
	simulate(t, crowd(300, 1), func(_ *testing.T, w *world) {
		w.Spawn("b", "other", "worker")
		w.post("b", "y-0", block{})
		for _, name := range numbered("x", 300) {
			w.tell("a", name, stream{To: "y-0", Count: math.MaxInt, Size: 8000, Batch: 8, Retry: time.Minute})
		}
		time.Sleep(10 * time.Second)
		wantFlowing(w)
	}, tight)
}

func TestAnOutsideCallerWaitsForRoom(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.Spawn("b", "sink", "worker")
		w.post("a", "sink", block{})
		ctx, sent := within(t, time.Second), 0
		send := func() error { return w.Node("a").Send(ctx, "sink", item{sent + 1, make([]byte, 1000)}) }
		for ; sent < 1000 && send() == nil; sent++ {
		}
		ctx = within(t, time.Second)
		wantError(t, send(), agent.ErrFull, "sink")

		w.Spawn("b", "other", "worker")
		w.wantWorker("a", "other", "b", 0)

		ctx = t.Context()
		time.AfterFunc(time.Minute, w.open)
		must(t, send())
		w.wantWorker("a", "sink", "b", sent+1)
	}, tight)
}

func TestTwoAgentsFloodingEachOtherFinish(t *testing.T) {
	for name, limits := range map[string]node.Option{"default limits": node.WithLimits(society.Limits{}), "tight limits": tight} {
		for _, other := range []string{"a", "b"} {
			simulateCase(t, name+" between a and "+other, "a b", func(_ *testing.T, w *world) {
				count := size(8000, 200_000)
				w.Spawn("a", "left", "worker")
				w.Spawn(other, "right", "worker")
				w.post("a", "left", stream{To: "right", Count: count, Size: 1000, Batch: 5000})
				w.post("a", "right", stream{To: "left", Count: count, Size: 1000, Batch: 5000})
				w.Timeout = time.Hour
				w.awaitCount("b", "left", count)
				w.awaitCount("b", "right", count)
			}, limits)
		}
	}
}

func TestMoveAndStopOvertakeABacklog(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		const backlog = 1000
		w.Spawn("a", "slow", "worker")
		for range backlog {
			w.post("b", "slow", nap{100 * time.Millisecond})
		}
		time.Sleep(50 * time.Millisecond)
		must(t, w.Node("b").Move(within(t, time.Second), "slow", "b"))
		must(t, w.Node("a").Stop(within(t, time.Second), "slow"))
		time.Sleep(time.Minute)
		if returned := len(w.Node("b").DeadLetters()); returned < backlog-20 || returned == backlog {
			t.Errorf("%d of %d messages came back", returned, backlog)
		}
	})
}

// This runs in real time, since virtual time stands still while anything is busy.
func TestAnAgentBusySendingIsStillServed(t *testing.T) {
	w := start(t, "a b c")
	var alarms atomic.Int64
	for _, name := range w.Running() {
		defer w.Node(name).WatchMembers(func(m cluster.Member) {
			if m.Status == cluster.Failed {
				alarms.Add(1)
			}
		})()
	}
	w.Spawn("a", "busy", "worker")
	w.Spawn("b", "sink", "worker")
	w.tell("a", "busy", stream{To: "sink", Count: math.MaxInt, Batch: 100})
	w.tell("c", "busy", toil{size(100*time.Millisecond, 8*time.Second)})
	w.Await(func() error {
		if got := w.tally("c", "busy"); got.Toiled != "done" || got.Sent < 10_000 {
			return fmt.Errorf("the busy agent has come to %+v", got)
		}
		return nil
	})
	w.Move("busy", "c")
	if got := nodetest.Ask[int](w.Society, "b", "busy", bump{}); got != 1 {
		t.Errorf("got %d, want 1", got)
	}
	must(t, w.Node("b").Stop(t.Context(), "busy"))
	if w.tally("b", "sink").Count == 0 || alarms.Load() > 0 {
		t.Errorf("nothing arrived, or nodes were found failed (%d times)", alarms.Load())
	}
}
