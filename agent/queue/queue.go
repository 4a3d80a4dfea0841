// Package queue shares work among agents that compete for it.
//
// A queue is an agent of the built-in kind [Kind], so plain Send reaches it, and it
// moves like any other. An agent that has called [Listen] gets the work as ordinary
// messages: nil from its Receive finishes one, and an error or a panic fails it.
// Work that fails, or whose consumer dies, is tried again, so it may be done more
// than once. A reply goes to whoever sent the work to the queue.
package queue

import (
	"strconv"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Kind is the kind of every queue. Spawn it as it is, or [With] settings.
const Kind = "rove/queue"

// With gives its settings to a queue that is being spawned:
//
//	ctx.Spawn("jobs", queue.Kind, queue.With(queue.Settings{Attempts: 3}))
//
// The spawn fails if they do not pass [Settings.Check]. A durable queue also gets
// [agent.Restart].
func With(s Settings) agent.SpawnOption {
	spec, _ := params.Encode(s) // it holds only scalars
	return func(o *hosting.SpawnOptions) {
		o.Params = map[string]string{"Spec": string(spec)}
		o.Restart = o.Restart || s.Durable
	}
}

// Listen has the agent take work from a queue, until it calls [Unlisten] or ends. The
// queue need not exist yet. A second call replaces the options.
func Listen(ctx *agent.Context, name string, options ...ListenOption) error {
	i := hosting.Interest{Sort: agentpb.Interest_QUEUE, Name: name, Amount: 1}
	for _, option := range options {
		option(&i)
	}
	return hosting.HostOf((*hosting.Context)(ctx)).AddInterest(i)
}

// Unlisten undoes [Listen]. Work that is on its way still arrives, and counts.
func Unlisten(ctx *agent.Context, name string) {
	hosting.HostOf((*hosting.Context)(ctx)).DropInterest(agentpb.Interest_QUEUE, name)
}

// ListenOption changes how an agent takes work from a queue.
type ListenOption func(*hosting.Interest)

// Credit is how many unfinished messages the agent may have, from 1 to 1,048,576.
// The default of 1 shares slow work most evenly, and costs a round trip for each
// message. For work that takes microseconds, use about 1,000.
func Credit(n int) ListenOption {
	return func(i *hosting.Interest) {
		if i.Amount = n; n == 0 {
			i.Amount = -1 // to be refused
		}
	}
}

// Rank is the queue's priority among those that the agent listens to: it does the
// work of a higher one first. The default is 0. Its other mail comes before them all.
func Rank(n int) ListenOption { return func(i *hosting.Interest) { i.Priority = n } }

// MaxPriority bounds [Priority] in both directions.
const MaxPriority = 100

// Priority lets work pass what waits in its queue with a lower one. The default is
// 0. Beyond [MaxPriority], the message returns with [agent.ErrInvalid].
func Priority(n int) agent.SendOption {
	return agent.Attribute(hosting.PriorityAttribute, strconv.Itoa(n))
}

// Delay keeps work from the consumers for d after its queue has taken it. For a
// time to live, use [agent.Timeout].
func Delay(d time.Duration) agent.SendOption {
	return agent.Attribute(hosting.DelayAttribute, max(d, 0).String())
}

// Attempt returns which attempt at the present work this is, from 1.
func Attempt(ctx *agent.Context) int {
	n, _ := strconv.Atoi(ctx.Attribute(hosting.AttemptAttribute))
	return max(n, 1)
}
