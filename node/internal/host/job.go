package host

import (
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// job is an order that this node has taken on.
type job struct {
	order    *agentpb.Order
	deadline time.Time
	done     func(error)
	timer    clock.Timer
	// waitsFor says, for a time-out's message, what the job is waiting for.
	waitsFor string
	retries  int
	synced   bool // the white pages have been brought up to date for it
	searched bool // the database has been asked for its agent
	refused  bool // its claim of a name has been refused once
}

func (h *Host) newJob(order *agentpb.Order, deadline time.Time, done func(error)) *job {
	j := &job{order: order, deadline: deadline, done: done, waitsFor: "its turn"}
	j.timer = h.later(deadline.Sub(h.cfg.Clock.Now()), func() {
		err := fault.Timeout.New("timed out waiting for %s", j.waitsFor)
		if h.journal.err != nil {
			err = fmt.Errorf("%w; node %s cannot write its ledger: %v", err, h.cfg.Node, h.journal.err)
		}
		j.finish(h.db.explain(err))
	})
	return j
}

func (j *job) finish(err error) {
	if j.done == nil {
		return
	}
	done := j.done
	j.done = nil
	j.timer.Stop()
	if err != nil && !j.order.GetRelayed() {
		err = fmt.Errorf("%s: %w", describe(j.order), err)
	}
	done(err)
}

func (j *job) answer(result []byte, err error) {
	if j.done != nil {
		j.order.Result = result
		j.finish(err)
	}
}

func (h *Host) retry(j *job) {
	j.retries++
	j.waitsFor = "it to come to rest"
	h.later(time.Millisecond<<min(j.retries, 7), func() { h.work(j) })
}

// finishOrFollow ends a job, unless the error says that its agent has gone elsewhere.
func (h *Host) finishOrFollow(j *job, err error) {
	if errors.Is(err, fault.Elsewhere) {
		h.retry(j)
	} else {
		j.finish(err)
	}
}

// sooner returns a time shortly before a deadline, so that the one who knows
// why something is late says so before the one who is waiting gives up.
func (h *Host) sooner(deadline time.Time) time.Time {
	return deadline.Add(-min(deadline.Sub(h.cfg.Clock.Now())/20, 200*time.Millisecond))
}

func describe(o *agentpb.Order) string {
	switch name := o.GetAgent().GetName(); o.GetVerb() {
	case agentpb.Order_MOVE:
		return fmt.Sprintf("move %s to %s", name, o.GetNode())
	case agentpb.Order_SPAWN:
		return "spawn " + name
	case agentpb.Order_STOP:
		return "stop " + name
	case agentpb.Order_RESTART:
		return "restart " + name
	case agentpb.Order_INSPECT:
		return "inspect " + name
	case agentpb.Order_REDECLARE:
		return "change " + name
	case agentpb.Order_COMMAND:
		return name
	case agentpb.Order_ANNOUNCE:
		return "announce"
	case agentpb.Order_DRAIN:
		return "drain " + o.GetNode()
	default:
		return "forget " + o.GetNode()
	}
}
