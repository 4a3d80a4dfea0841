package stage

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newPool(t *testing.T) *Pool {
	p := NewPool()
	t.Cleanup(func() {
		if err := p.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return p
}

func TestBlockedWorkHoldsUpNothing(t *testing.T) {
	p, release := newPool(t), make(chan struct{})
	var blocked, ran sync.WaitGroup
	for range 500 {
		blocked.Add(1)
		p.Schedule(func() { blocked.Done(); <-release })
	}
	blocked.Wait()
	ran.Add(1)
	p.Schedule(runtime.Goexit)
	p.Schedule(ran.Done)
	ran.Wait()

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := p.Close(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("closing with work blocked gave %v", err)
	}
	close(release)
}

func TestABusyPoolStaysSmall(t *testing.T) {
	p := newPool(t)
	var left atomic.Int64
	var chains sync.WaitGroup
	left.Store(1_000_000)
	var step func()
	step = func() {
		if n := left.Add(-1); n <= 0 {
			chains.Done()
			return
		} else if n%500 == 0 {
			runtime.Gosched() // as a preemption would
		}
		p.Schedule(step)
	}
	for range 5000 {
		chains.Add(1)
		p.Schedule(step)
	}
	most := 0
	for left.Load() > 0 {
		p.mu.Lock()
		most = max(most, p.workers)
		p.mu.Unlock()
		runtime.Gosched()
	}
	if chains.Wait(); most > 500+10*runtime.GOMAXPROCS(0) {
		t.Errorf("it grew to %d workers", most)
	}
}

// summer is a stage whose total is right only if it never runs twice at once.
type summer struct {
	mailbox Mailbox
	queue   Queue[int]
	total   int
	left    atomic.Int64
	done    chan struct{}
}

func (s *summer) Receive(actor.Context) { s.queue.Drain(s.add) }

func (s *summer) add(batch []int) {
	for _, n := range batch {
		s.total += n
	}
	if s.left.Add(-int64(len(batch))) == 0 {
		close(s.done)
	}
}

func TestNoWakeUpIsLostBetweenCallersAndWorkers(t *testing.T) {
	const senders, each = 8, 20_000
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	s := &summer{done: make(chan struct{})}
	s.left.Store(senders * each)
	NewRuntime(system, newPool(t)).Spawn(s, &s.mailbox)
	for range senders {
		go func() {
			for range each {
				if s.mailbox.Enter() {
					s.add([]int{1})
					s.mailbox.Leave()
				} else {
					s.queue.Add(1)
					s.mailbox.Wake()
				}
			}
		}()
	}
	if <-s.done; s.total != senders*each {
		t.Errorf("the total is %d, want %d", s.total, senders*each)
	}
}
