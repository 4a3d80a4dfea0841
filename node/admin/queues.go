package admin

import (
	"context"
	"net/url"

	"github.com/rove-agents/rove/node"
)

// Queue is a [node.Queue].
type Queue struct {
	Name          string     `json:"name"`
	Node          string     `json:"node"`
	Durable       bool       `json:"durable"`
	Ready         int        `json:"ready"`
	Delayed       int        `json:"delayed"`
	InFlight      int        `json:"inFlight"`
	Dead          int        `json:"dead"`
	Bytes         int64      `json:"bytes"`
	OldestSeconds float64    `json:"oldestSeconds"`
	Taken         uint64     `json:"taken"`
	Finished      uint64     `json:"finished"`
	Retried       uint64     `json:"retried"`
	Dropped       uint64     `json:"dropped"`
	Returned      uint64     `json:"returned"`
	Evicted       uint64     `json:"evicted"`
	Consumers     []Consumer `json:"consumers"`
	Problem       string     `json:"problem,omitempty"`
}

// Consumer is a [node.Consumer].
type Consumer struct {
	Name     string `json:"name"`
	Credit   int    `json:"credit"`
	InFlight int    `json:"inFlight"`
	Stalled  bool   `json:"stalled"`
}

func queueRoutes() []route {
	return []route{
		query("queues", "The society's queues, or one, with their depths and consumers", queues, parameter{name: "queue", typ: "string", help: "A queue's name."}),
		query("queue-browse", "A page of a queue's waiting or dead work", browseQueue,
			parameter{name: "queue", typ: "string", help: "Its name, or that of a flow's stage.", required: true},
			parameter{name: "dead", typ: "boolean", help: "The dead work, and not that which waits."},
			parameter{name: "id", typ: "integer", help: "Only this message."},
			parameter{name: "trace", typ: "string", help: "Only a stage's messages with this trace id."},
			parameter{name: "skip", typ: "integer", help: "How many to pass over."},
			parameter{name: "limit", typ: "integer", help: "The most to return, up to 1000."}),
		order("queue-redrive", "Make a queue's dead work ready again", redriveQueue),
		order("queue-purge", "Delete a queue's waiting or dead work", purgeQueue),
	}
}

func queues(ctx context.Context, n *node.Node, q url.Values) ([]Queue, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	if err := n.Sync(ctx); err != nil {
		return nil, err
	}
	if q.Has("queue") {
		found, err := n.Queue(ctx, q.Get("queue"))
		return []Queue{queueOf(found)}, err
	}
	list := []Queue{}
	for _, found := range n.Queues(ctx) {
		list = append(list, queueOf(found))
	}
	return list, nil
}

func queueOf(q node.Queue) Queue {
	out := Queue{
		Name: q.Name, Node: q.Node, Durable: q.Durable, Ready: q.Ready, Delayed: q.Delayed, InFlight: q.InFlight, Dead: q.Dead,
		Bytes: q.Bytes, OldestSeconds: q.Oldest.Seconds(), Taken: q.Taken, Finished: q.Finished, Retried: q.Retried,
		Dropped: q.Dropped, Returned: q.Returned, Evicted: q.Evicted, Consumers: []Consumer{},
	}
	for _, c := range q.Consumers {
		out.Consumers = append(out.Consumers, Consumer(c))
	}
	if q.Err != nil {
		out.Problem = q.Err.Error()
	}
	return out
}

// Queues returns the queue with a name or, for "", all of them.
func (c *Client) Queues(ctx context.Context, name string) ([]Queue, error) {
	q := url.Values{}
	if name != "" {
		q.Set("queue", name)
	}
	return get[[]Queue](ctx, c, "queues", q)
}
