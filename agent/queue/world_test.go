package queue_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is three nodes, with the queue "jobs" on b.
type world struct {
	*nodetest.Society
	t       *testing.T
	durable bool
	ending  chan struct{}
	gate    chan struct{}
	mu      sync.Mutex
	tries   []try
}

// both runs a test on a memory queue, and on a durable one.
func both(t *testing.T, settings queue.Settings, test func(*world)) {
	t.Helper()
	t.Run("memory", func(t *testing.T) { one(t, settings, test) })
	settings.Durable = true
	t.Run("durable", func(t *testing.T) { one(t, settings, test) })
}

func one(t *testing.T, settings queue.Settings, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, durable: settings.Durable, ending: make(chan struct{}), gate: make(chan struct{})}
		w.Society = nodetest.FromFile(t, "society: s\nlimits: {message: 512KiB}\nnodes: [{name: a}, {name: b}, {name: c}]", node.WithKinds(w.kind()))
		defer close(w.ending)
		w.Spawn("b", "jobs", queue.Kind, queue.With(settings))
		test(w)
	})
}

func (w *world) kind() agent.Kind {
	return hosting.MadeBy(agent.NewKind[worker]("worker", Job{}, unlisten{}), func() any { return &worker{world: w} })
}

func (w *world) sleep(d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-w.ending:
		}
	}
}

func (w *world) pass() {
	select {
	case <-w.gate:
	case <-w.ending:
	}
}

func (w *world) note(t try) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tries = append(w.tries, t)
}

func (w *world) tried() []try {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.tries)
}

func (w *world) order() (numbers []int) {
	for _, t := range w.tried() {
		numbers = append(numbers, t.n)
	}
	return numbers
}

func (w *world) hire(on, name string, credit int) {
	w.t.Helper()
	w.hireAs(on, name, worker{Credit: credit})
}

func (w *world) hireAs(on, name string, as worker) {
	w.t.Helper()
	w.Spawn(on, name, "worker", agent.Params(as))
	w.until("jobs", func(q node.Queue) bool {
		return slices.ContainsFunc(q.Consumers, func(c node.Consumer) bool { return c.Name == name })
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// put returns once the queue has the job.
func (w *world) put(job Job, options ...agent.SendOption) {
	w.t.Helper()
	w.must(w.Node("a").Deliver(w.t.Context(), "jobs", job, options...))
}

// fill puts jobs with the numbers below n.
func (w *world) fill(n int, job Job) {
	w.t.Helper()
	for job.N = 0; job.N < n-1; job.N++ {
		w.must(w.Node("a").Send(w.t.Context(), "jobs", job))
	}
	w.put(job)
}

// await waits for so many jobs that are ready, delayed, in flight and dead.
func (w *world) await(want ...int) node.Queue {
	w.t.Helper()
	return w.until("jobs", func(q node.Queue) bool { return slices.Equal([]int{q.Ready, q.Delayed, q.InFlight, q.Dead}, want) })
}

// until asks less and less often, since each asking of a durable queue is a transaction.
func (w *world) until(name string, holds func(node.Queue) bool) node.Queue {
	w.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		q, err := w.Node("a").Queue(w.t.Context(), name)
		if err == nil && holds(q) {
			return q
		} else if time.Now().After(deadline) {
			w.t.Fatalf("the queue stays at %+v, %v", q, err)
		}
		time.Sleep(pause)
	}
}

func (w *world) browse(which node.QueueSelection) []node.QueuedMessage {
	w.t.Helper()
	work, _, err := w.Node("a").BrowseQueue(w.t.Context(), "jobs", which)
	w.must(err)
	return work
}

// onceEach checks that the jobs below n, and no others, were each tried once.
func (w *world) onceEach(n int) {
	w.t.Helper()
	got := slices.Sorted(slices.Values(w.order()))
	if len(got) != n || len(slices.Compact(got)) != n {
		w.t.Fatalf("want %d jobs once each, got %v", n, w.order())
	}
}

func (w *world) equal(got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Fatalf("got %v, want %v", got, want)
	}
}
