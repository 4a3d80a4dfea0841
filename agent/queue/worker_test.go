package queue_test

import (
	"errors"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
)

// Job fails its first Fails attempts, and each takes Takes.
type Job struct {
	N, Fails int
	Takes    time.Duration
	Gated    bool // it waits until the test opens the gate
	Panics   bool
	Reply    bool
	Padding  string
}

type unlisten struct{}

// try is one call of a worker with a job.
type try struct {
	worker     string
	n, attempt int
	at         time.Time
}

// worker listens to "jobs", and with a higher rank to "urgent".
type worker struct {
	Credit int
	Hangs  time.Duration // on its first job
	world  *world        `rove:"-"`
}

func (w *worker) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		return errors.Join(queue.Listen(ctx, "jobs", queue.Credit(w.Credit)), queue.Listen(ctx, "urgent", queue.Credit(w.Credit), queue.Rank(1)))
	case unlisten:
		queue.Unlisten(ctx, "jobs")
	case Job:
		w.world.note(try{ctx.Name(), m.N, queue.Attempt(ctx), time.Now()})
		if m.Gated {
			w.world.pass()
		}
		w.world.sleep(m.Takes + w.Hangs)
		switch w.Hangs = 0; {
		case queue.Attempt(ctx) <= m.Fails && m.Panics:
			panic("bad job")
		case queue.Attempt(ctx) <= m.Fails:
			return errors.New("bad job")
		case m.Reply:
			return ctx.Reply(m.N * 2)
		}
	}
	return nil
}
