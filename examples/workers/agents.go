package main

import (
	"fmt"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
)

// Job asks for the square of N.
type Job struct{ N int }

// Result is the reply to a job.
type Result struct{ N, Square, Attempt int }

// Await is answered, with the sum of the results, once that many jobs are done.
type Await struct{ Jobs int }

var kinds = []agent.Kind{
	agent.NewKind[Worker]("worker", Job{}, Result{}),
	agent.NewKind[Boss]("boss", Job{}, Result{}, Await{}),
}

// Worker takes jobs from the queue. It knows nothing of the boss or the other workers.
type Worker struct{}

// Receive implements [agent.Agent].
func (*Worker) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		return queue.Listen(ctx, "jobs", queue.Credit(2))
	case Job:
		time.Sleep(50 * time.Millisecond) // the hard work
		return ctx.Reply(Result{m.N, m.N * m.N, queue.Attempt(ctx)})
	}
	return nil
}

// Boss puts jobs on the queue and collects the results.
type Boss struct {
	Jobs int
	// Squares is by job, so that one which is done twice counts once.
	Squares map[int]int
	Awaited int
	Waiter  agent.Caller
}

// Receive implements [agent.Agent].
func (b *Boss) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		b.Squares = map[int]int{}
		for n := range b.Jobs {
			if err := ctx.Send("jobs", Job{n + 1}); err != nil {
				return err
			}
		}
	case Result:
		if b.Squares[m.N] = m.Square; m.Attempt > 1 {
			fmt.Printf("job %d was retried: %s did it at attempt %d\n", m.N, ctx.Sender(), m.Attempt)
		}
	case Await:
		b.Awaited, b.Waiter = m.Jobs, ctx.Caller()
	}
	if b.Awaited == 0 || len(b.Squares) < b.Awaited {
		return nil
	}
	sum := 0
	for _, square := range b.Squares {
		sum += square
	}
	b.Awaited = 0
	return ctx.ReplyTo(b.Waiter, sum)
}
