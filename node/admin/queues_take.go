package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/taker"
)

const takePath = "queue-take"

const (
	maxTake                = 1000
	defaultWait, maxWait   = 20 * time.Second, 5 * time.Minute
	defaultLease, maxLease = 30 * time.Second, 12 * time.Hour
)

// The bodies of the routes for consumers. Their durations are text, such as 90s.
type (
	takeOrder struct {
		Queue string `json:"queue"`
		Max   int    `json:"max,omitempty"`
		Wait  string `json:"wait,omitempty"`
		Lease string `json:"lease,omitempty"`
	}
	taken struct {
		Messages []takenMessage `json:"messages"`
	}
	takenMessage struct {
		Receipt string `json:"receipt"`
		From    string `json:"from"`
		Type    string `json:"type"`
		Attempt int    `json:"attempt"`
		Asked   bool   `json:"asked,omitempty"`
		// Encrypted says that its sender allowed it only links that encrypt.
		Encrypted bool `json:"encrypted,omitempty"`
		// Body is missing if the node cannot read the message, and Error then says why.
		Body  json.RawMessage `json:"body,omitempty"`
		Error string          `json:"error,omitempty"`
	}
	ackOrder struct {
		Receipt string    `json:"receipt"`
		Reply   *ackReply `json:"reply,omitempty"`
	}
	ackReply struct {
		Type string          `json:"type"`
		Body json.RawMessage `json:"body,omitempty"`
	}
	failOrder struct {
		Receipt string `json:"receipt"`
		Error   string `json:"error,omitempty"`
	}
	extendOrder struct {
		Receipt string `json:"receipt"`
		Lease   string `json:"lease,omitempty"`
	}
)

// takeRoutes leaves receipts outside the limits: to refuse one would only have its work done again.
func takeRoutes() []route {
	return []route{
		order(takePath, "Wait for work from a queue, and hold it for a lease", take).as(polling),
		order("queue-ack", "Finish work that was taken, with a reply if its sender asked", acknowledge),
		order("queue-fail", "Fail work that was taken, which uses one of its attempts", failWork),
		order("queue-extend", "Give work that was taken a new lease, from now", extend),
	}
}

func durationOf(key, text string, otherwise, least, most time.Duration) (time.Duration, error) {
	if text == "" {
		return otherwise, nil
	}
	d, err := params.Duration(text)
	if err != nil || d < least || d > most {
		return 0, fault.Invalid.New("%s: %.40q is not a duration from %v to %v", key, text, least, most)
	}
	return d, nil
}

func leaseOf(text string) (time.Duration, error) {
	return durationOf("lease", text, defaultLease, time.Millisecond, maxLease)
}

func take(ctx context.Context, n *node.Node, o takeOrder) (taken, error) {
	out := taken{Messages: []takenMessage{}}
	wait, badWait := durationOf("wait", o.Wait, defaultWait, 0, maxWait)
	lease, badLease := leaseOf(o.Lease)
	if o.Max < 0 || o.Max > maxTake {
		return out, fault.Invalid.New("max: %d is not from 1 to %d", o.Max, maxTake)
	}
	if err := cmp.Or(badWait, badLease); err != nil {
		return out, err
	}
	if err := checkQueue(ctx, n, o.Queue); err != nil {
		return out, err
	}
	batch, err := inside.Of(n).Takers.Take(ctx, o.Queue, max(o.Max, 1), wait, lease)
	for _, w := range batch {
		m := takenMessage{Receipt: w.Receipt, From: w.From, Type: w.Type, Attempt: w.Attempt, Asked: w.Asked, Encrypted: w.Encrypted}
		if w.Err == nil {
			m.Body, w.Err = codec.ToJSON(w.Message)
		}
		if w.Err != nil {
			m.Body, m.Error = nil, w.Err.Error()
		}
		out.Messages = append(out.Messages, m)
	}
	return out, err
}

// checkQueue keeps a misspelt name from passing for an empty queue.
func checkQueue(ctx context.Context, n *node.Node, name string) error {
	if name == "" {
		return fault.Invalid.New("queue: it is missing")
	}
	if a, _ := n.Lookup(name); a.Kind == queue.Kind {
		return nil
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	_, err := n.Queue(ctx, name)
	return err
}

func settle(ctx context.Context, n *node.Node, receipt string, o taker.Order) (nothing, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return nothing{}, inside.Of(n).Takers.Settle(ctx, receipt, o)
}

func acknowledge(ctx context.Context, n *node.Node, o ackOrder) (nothing, error) {
	finish := taker.Order{Verb: taker.Finish}
	if o.Reply != nil {
		if finish.ReplyType, finish.Reply = o.Reply.Type, o.Reply.Body; o.Reply.Type == "" {
			return nothing{}, fault.Invalid.New("reply: it needs a type")
		}
	}
	return settle(ctx, n, o.Receipt, finish)
}

func failWork(ctx context.Context, n *node.Node, o failOrder) (nothing, error) {
	return settle(ctx, n, o.Receipt, taker.Order{Verb: taker.Fail, Cause: cmp.Or(o.Error, "its consumer failed it")})
}

func extend(ctx context.Context, n *node.Node, o extendOrder) (nothing, error) {
	lease, err := leaseOf(o.Lease)
	if err != nil {
		return nothing{}, err
	}
	return settle(ctx, n, o.Receipt, taker.Order{Verb: taker.Extend, Lease: lease})
}
