package faults

import (
	"bytes"
	"context"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

// burst streams from a to b for two seconds, and calls disturb ten times meanwhile.
func burst(w *world, link nodetest.Link, disturb func()) {
	w.t.Helper()
	count := size(20_000, 200_000)
	w.Spawn("a", "source", "worker")
	w.Spawn("b", "sink", "worker")
	w.SetLink("a", "b", link)
	w.tell("a", "source", stream{To: "sink", Count: count, Size: 64, Batch: count / 1000, Pause: 2 * time.Millisecond})
	for range 10 {
		time.Sleep(100*time.Millisecond + rand.N(100*time.Millisecond))
		disturb()
	}
	w.Timeout = 10 * time.Minute
	w.awaitCount("b", "sink", count)
	time.Sleep(10 * time.Second) // for any repeat to arrive
	w.wantWorker("b", "sink", "b", count)
	w.wantWorker("a", "source", "a", 0)
}

func TestABurstArrivesOnceAndInOrder(t *testing.T) {
	slow := nodetest.Link{Delay: 5 * time.Millisecond}
	simulateCase(t, "resets", "a b", func(_ *testing.T, w *world) {
		burst(w, slow, func() { w.Cut("a", "b") })
	})
	simulateCase(t, "half-open connections", "a b c", func(_ *testing.T, w *world) {
		burst(w, slow, sync.OnceFunc(func() {
			w.Sever("a", "b")
			time.AfterFunc(20*time.Second, w.Heal)
		}))
	})
	simulateCase(t, "short partitions", "a b", func(_ *testing.T, w *world) {
		burst(w, slow, func() {
			w.Partition("a")
			time.Sleep(rand.N(8 * time.Second))
			w.Heal()
		})
	})
	simulateCase(t, "delay and loss", "a b", func(_ *testing.T, w *world) {
		burst(w, nodetest.Link{Loss: 0.1, Delay: 20 * time.Millisecond, Jitter: 20 * time.Millisecond, Duplicate: 0.1}, func() {})
	})
	simulateCase(t, "lost, repeated and reordered frames", "a b", func(_ *testing.T, w *world) {
		burst(w, slow, func() {})
	}, node.WithAspects(mts.Aspect{DestinationLink: garble}))
}

// garble does to the sink's frames what a link may, and tcp does not.
func garble(receiver, _, link string, next mts.DestinationLink) mts.DestinationLink {
	if receiver != "sink" || link != "tcp" {
		return next
	}
	return mts.Forwarding(next, func(f *mts.Frame) {
		for range []int{0, 1, 1, 1, 1, 1, 2, 2}[rand.N(8)] {
			kept := *f
			kept.Envelopes = slices.Clone(f.Envelopes)
			time.AfterFunc(rand.N(20*time.Millisecond), func() { next.Forward(&kept) })
		}
	})
}

func TestASlowHandlerWithALostAcknowledgementRunsOnce(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		const delay, slow = 50 * time.Millisecond, 2 * time.Minute
		w.Spawn("b", "slow", "worker")
		w.wantWorker("a", "slow", "b", 0)
		w.SetLink("a", "b", nodetest.Link{Delay: delay})
		handled := background(func() error { return w.Node("a").Deliver(t.Context(), "slow", nap{slow}) })

		time.Sleep(slow / 2)
		w.Cut("a", "b")
		time.Sleep(slow/2 + delay*3/2)
		w.wantWorker("b", "slow", "b", 1)
		if w.status("a").Transport.Outbound == 0 {
			t.Fatal("the acknowledgement arrived before it could be lost")
		}
		w.Cut("a", "b")

		must(t, handled())
		time.Sleep(2 * slow)
		w.wantWorker("a", "slow", "b", 1)
	})
}

// dialLog is a network that notes when one address is dialled.
type dialLog struct {
	netx.Network
	address atomic.Value

	mu    sync.Mutex
	times []time.Time
	log   bytes.Buffer
}

func (d *dialLog) Dial(ctx context.Context, address string) (net.Conn, error) {
	if address == d.address.Load() {
		d.mu.Lock()
		d.times = append(d.times, time.Now())
		d.mu.Unlock()
	}
	return d.Network.Dial(ctx, address)
}

func (d *dialLog) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(line)
}

func TestADeadAddressIsTriedSparinglyUntilItsNodeReturns(t *testing.T) {
	simulate(t, "b", func(t *testing.T, w *world) {
		const outage = 5 * time.Minute
		d := new(dialLog)
		d.address.Store(w.Node("b").Members()[0].Links["tcp"])
		w.Add("a", node.WithLogger(slog.New(slog.NewTextHandler(d, nil))), func(o *setup.Options) { d.Network, o.Network = o.Network, d })
		receiver, sender := w.Probe("b", "receiver"), w.Probe("a", "sender")
		w.AwaitAgent("receiver", "b")
		w.Kill("b")
		sender.Send("receiver", "waiting")
		time.Sleep(outage)

		d.mu.Lock()
		gaps := map[time.Duration]bool{}
		for i := 1; i < len(d.times); i++ {
			gaps[d.times[i].Sub(d.times[i-1])] = true
		}
		dials, lines := len(d.times), strings.Count(d.log.String(), "\n")
		d.mu.Unlock()
		if dials < 10 || dials > int(outage/time.Second) || len(gaps) < dials/2 || lines > 20 {
			t.Errorf("%d dials at %d different intervals, and %d log lines, in %v", dials, len(gaps), lines, outage)
		}

		w.Restart("b")
		w.Timeout = 100 * time.Millisecond
		receiver.Expect("waiting")
	})
}
