package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	queueing "github.com/rove-agents/rove/node/internal/queue"
	"github.com/rove-agents/rove/proto/queuepb"
	"github.com/rove-agents/rove/society"
)

// Queue is how a queue stands.
type Queue struct {
	Name, Node string
	Durable    bool
	// Ready work waits for a consumer, and Delayed for its delay or its next attempt.
	Ready, Delayed, InFlight, Dead int
	// Bytes is what the work that is not dead counts for, and Oldest the age of its first.
	Bytes  int64
	Oldest time.Duration
	// These count for one life of the queue. It Dropped or Returned work because it was
	// full, and Evicted dead work to the node's dead letters.
	Taken, Finished, Retried, Dropped, Returned, Evicted uint64
	// Consumers is sorted by name.
	Consumers []Consumer
	// Err is why a durable queue waits, and its figures are old. In [Node.Queues] it
	// may also be why the queue gave none.
	Err error
}

// Consumer is an agent that listens to a queue, or still has work from it.
type Consumer struct {
	Name             string
	Credit, InFlight int
	// Stalled says that it gets no work: it is out of reach, or over the queue's timeout.
	Stalled bool
}

// SetQueue declares a queue, on this node unless [agent.On] says otherwise, or replaces
// the settings of one on any node, which keeps its work. After nil they are stored, and
// apply. [Node.Remove] ends it. For a queue that is not stored, spawn [queue.Kind].
func (n *Node) SetQueue(ctx context.Context, name string, s queue.Settings, options ...agent.SpawnOption) error {
	return n.declareRelay(ctx, society.TypeQueue, name, s, options...)
}

// Queue asks a queue, on any node, how it stands.
func (n *Node) Queue(ctx context.Context, name string) (Queue, error) {
	a, err := n.askQueue(ctx, name, &queuepb.Request{Verb: queuepb.Request_STATUS})
	e, _ := n.pages.Lookup(name)
	s, c := a.GetStatus(), a.GetStatus().GetCounters()
	q := Queue{
		Name: name, Node: e.Node, Durable: s.GetDurable(), Bytes: s.GetBytes(), Oldest: time.Duration(s.GetOldest()),
		Ready: int(s.GetReady()), Delayed: int(s.GetDelayed()), InFlight: int(s.GetInFlight()), Dead: int(s.GetDead()),
		Taken: c.GetTaken(), Finished: c.GetFinished(), Retried: c.GetRetried(), Dropped: c.GetDropped(), Returned: c.GetReturned(), Evicted: c.GetEvicted(),
	}
	for _, l := range s.GetListeners() {
		q.Consumers = append(q.Consumers, Consumer{l.GetName(), int(l.GetCredit()), int(l.GetInFlight()), l.GetStalled()})
	}
	if s.GetProblem() != "" {
		q.Err = errors.New(s.GetProblem())
	}
	return q, err
}

// Queues returns the society's, sorted by name. One that does not answer has only
// its Name, Node and Err.
func (n *Node) Queues(ctx context.Context) []Queue {
	return inParallel(n.agentsOfKind(queue.Kind), agentsAtOnce, func(a Agent) Queue {
		q, err := n.Queue(ctx, a.Name)
		q.Err = cmp.Or(err, q.Err)
		return q
	})
}

func (n *Node) askQueue(ctx context.Context, name string, r *queuepb.Request) (*queuepb.Answer, error) {
	request, err := queueing.Encode(r)
	if err != nil {
		return nil, fmt.Errorf("queue %s: %w", name, err)
	}
	encoded, err := n.command(ctx, name, queue.Kind, request)
	if err != nil {
		return nil, err
	}
	a := new(queuepb.Answer)
	return a, proto.Unmarshal(encoded, a)
}
