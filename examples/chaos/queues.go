package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/examples/internal/rig"
)

// The queues of the society file.
const memoryQueue, durableQueue = "jobs-in-memory", "jobs-on-disk"

var queues = []string{memoryQueue, durableQueue}

// Job is the N-th that one life of a sender gives to a queue.
type Job struct {
	Queue   string
	Life, N uint64
}

func (s *Sender) giveWork(ctx *agent.Context) error {
	s.Jobs++
	for _, name := range queues {
		if err := ctx.Send(name, Job{name, s.Diary.Life, s.Jobs}); err != nil {
			return err
		}
	}
	return nil
}

// listen is for ordinary receivers, whose diaries have room for a line for each job.
func listen(ctx *agent.Context) error {
	return errors.Join(queue.Listen(ctx, memoryQueue, queue.Credit(32)), queue.Listen(ctx, durableQueue, queue.Credit(32)))
}

func (r *Receiver) work(ctx *agent.Context, j Job) error {
	if j.N%50 == 0 && queue.Attempt(ctx) == 1 {
		return errors.New("this job fails at first")
	}
	return r.Diary.write(ctx, record{What: worked, Peer: j.Queue, PeerLife: j.Life, N: j.N})
}

// batch is the jobs from one life of a sender to one queue. They may be done in any
// order, and more than once. But the queue took them in order, so none may be missing
// below the highest, even if the sender was killed.
type batch struct {
	done    map[uint64]bool
	highest uint64
}

type batchID struct {
	queue      string
	senderLife uint64
}

func (l *ledger) batch(id batchID) *batch {
	if l.batches[id] == nil {
		l.batches[id] = &batch{done: map[uint64]bool{}}
	}
	return l.batches[id]
}

func (l *ledger) enterJob(r record) {
	b := l.batch(batchID{r.Peer, r.PeerLife})
	if b.done[r.N] {
		l.counts.jobsAgain++
	} else {
		l.counts.jobs++
	}
	b.done[r.N], b.highest = true, max(b.highest, r.N)
}

// undone returns an error for each batch that has a job to do. The senders are those
// that lived to the end.
func (l *ledger) undone(senders map[string]Sender) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range senders {
		for _, name := range queues {
			b := l.batch(batchID{name, s.Diary.Life})
			b.highest = max(b.highest, s.Jobs)
		}
	}
	for id, b := range l.batches {
		if left := b.highest - uint64(len(b.done)); left > 0 {
			err = errors.Join(err, fmt.Errorf("a queue loses nothing: %d of one sender's %d jobs in %s were never done", left, b.highest, id.queue))
		}
	}
	return err
}

// keeper moves the memory queue about, and off each node that is about to be killed:
// that is the one fault which may lose its work. It waits for the end of every move,
// so that none can bring the queue back later.
type keeper struct {
	society *rig.Society
	mu      sync.Mutex // held through a move, and through a kill
	moved   int
	err     error
}

func (k *keeper) move(to string) error {
	ctx, cancel := context.WithTimeout(context.Background(), settleTime)
	defer cancel()
	return k.society.Client(to).Move(ctx, memoryQueue, to)
}

func (k *keeper) roam(ctx context.Context, random *rand.Rand) {
	for at := 0; ctx.Err() == nil; rig.Pause(ctx, 200*time.Millisecond) {
		at = (at + 1 + random.IntN(len(nodeNames)-1)) % len(nodeNames)
		if k.mu.Lock(); k.move(nodeNames[at]) == nil {
			k.moved++
		}
		k.mu.Unlock()
	}
}

func (k *keeper) aroundKill(node string, kill func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	safe := nodeNames[(slices.Index(nodeNames, node)+1)%len(nodeNames)]
	err := k.move(safe)
	for deadline := time.Now().Add(settleTime); err != nil && time.Now().Before(deadline); err = k.move(safe) {
		time.Sleep(20 * time.Millisecond) // a node that was frozen may still count as failed
	}
	if err != nil {
		k.err = fmt.Errorf("with every node up, the memory queue did not move: %w", err)
	}
	kill()
}
