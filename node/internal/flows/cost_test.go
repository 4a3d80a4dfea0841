package flows_test

import (
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/node/internal/flows"
	"github.com/rove-agents/rove/node/nodetest"
)

// bareEngine returns an engine with no node, and counts its visits to the database.
// Each is at most one reading statement and one transaction.
func (r *rig) bareEngine(visits *atomic.Int64, endpoints ...flow.Endpoint) *flows.Engine {
	db := &sqlqueue.Opener{Source: r.source, Away: func() error { visits.Add(1); return nil }}
	e := flows.New(flows.Config{
		Node: "a", Run: 1, Endpoints: endpoints, Database: db, Logger: slog.New(slog.DiscardHandler), MessageLimit: func() int64 { return 1 << 20 },
		Members: func() []cluster.Member { return nil }, Pin: func(string, *flows.Port) {}, Advertise: func() {},
	})
	r.t.Cleanup(func() { must(r.t, errors.Join(e.Close(), db.Close())) })
	e.Open()
	return e
}

// logSize grows with every commit that changes something.
func (r *rig) logSize() int64 {
	info, err := os.Stat(r.source.File + "-wal")
	must(r.t, err)
	return info.Size()
}

func TestIdleEndpointsCostOneReadInTenSeconds(t *testing.T) {
	virtually(t, func(t *testing.T, r *rig) {
		var endpoints []flow.Endpoint
		for c := 'a'; c <= 'z'; c++ {
			endpoints = append(endpoints, times(string(c), 2))
		}
		var visits atomic.Int64
		_, err := flow.Call[int](r.ctx, r.bareEngine(&visits, endpoints...).Initiator("test"), "t", "a", 1)
		must(t, err)
		time.Sleep(5 * time.Second)
		size := r.logSize()
		visits.Store(0)
		time.Sleep(10 * time.Minute)
		checkEqual(t, visits.Load(), 60)
		checkEqual(t, r.logSize(), size)
	})
}

func TestStagesShareACommitAndOnesFailureSparesTheRest(t *testing.T) {
	const stages = 100
	virtually(t, func(t *testing.T, r *rig) {
		var visits atomic.Int64
		finish := newGate(t)
		in := r.bareEngine(&visits, flow.Single("work", func(_ *flow.Context, n int) (int, error) {
			if finish.wait(); n%10 == 0 {
				return 0, flow.Refuse(nil)
			}
			return n, nil
		}).With(flow.Settings{Workers: stages})).Initiator("test")
		must(t, in.Transact(r.ctx, func(_ flow.Tx, in *flow.Initiator) (err error) {
			for n := range stages {
				err = errors.Join(err, in.Request(r.ctx, "t", "work", n, flow.To("end", nil)))
			}
			return err
		}))
		time.Sleep(time.Second)
		visits.Store(0)
		must(t, in.Transact(r.ctx, func(flow.Tx, *flow.Initiator) error { // they all end while the database is busy
			finish.open()
			synctest.Wait()
			return nil
		}))
		synctest.Wait()
		if visits.Load() > 10 {
			t.Errorf("%d stages took %d visits to the database", stages, visits.Load())
		}
		checkEqual(t, r.count(`SELECT count(*) FROM rove.messages WHERE queue = 'flow/end'`), 90)
		checkEqual(t, r.count(`SELECT count(*) FROM rove.messages WHERE queue = 'flow/work' AND state = 3`), 10)
		checkEqual(t, r.count(`SELECT count(*) FROM rove.messages`), stages)
	})
}

func TestANonPersistentFloodIsHeldBackAndWritesNothing(t *testing.T) {
	const messages, size = 600, 64 << 10
	virtually(t, func(t *testing.T, r *rig) {
		var handled, sum atomic.Int64
		r.start("a")
		r.start("b", sink("relay", func(c *flow.Context, n int64) error {
			return c.GoTo("slow", n, flow.Sideload("ballast", make([]byte, size)))
		}))
		r.start("c", sink("slow", func(_ *flow.Context, n int64) error {
			time.Sleep(10 * time.Millisecond)
			sum.Add(n)
			handled.Add(1)
			return nil
		}).With(flow.Settings{Workers: 1}))
		r.SetLink("a", "c", nodetest.Link{Delay: 2 * time.Millisecond})
		r.from("a")
		time.Sleep(5 * time.Second)
		written, ahead := r.logSize(), int64(0)
		for n := range int64(messages) {
			r.send("relay", n, flow.NonPersistent())
			ahead = max(ahead, n-handled.Load())
			time.Sleep(time.Millisecond)
		}
		if ahead*size > 6<<20 {
			t.Errorf("%d messages were under way at once", ahead)
		}
		time.Sleep(5 * time.Second)
		checkEqual(t, []int64{handled.Load(), sum.Load(), r.logSize()}, []int64{messages, messages * (messages - 1) / 2, written})
	})
}

func TestANonPersistentFloodWaitsForASlowNode(t *testing.T) {
	const messages, size = 600, 64 << 10
	inModes(t, func(t *testing.T, r *rig) {
		var handled atomic.Int64
		r.start("a")
		r.start("b", sink("slow", func(*flow.Context, []byte) error {
			time.Sleep(10 * time.Millisecond)
			handled.Add(1)
			return nil
		}).With(flow.Settings{Workers: 1}))
		r.SetLink("a", "b", nodetest.Link{Delay: time.Millisecond})
		for n := range int64(messages) {
			if r.send("slow", make([]byte, size)); (n-handled.Load())*size > 16<<20 {
				t.Fatalf("%d messages are under way", n-handled.Load())
			}
		}
		time.Sleep(10 * time.Second)
		checkEqual(t, handled.Load(), messages)
	}, inMemory)
}
