package admin

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

// maxFailedCopies is how many failures end a request early, which bounds its answer.
const maxFailedCopies = 1000

// Publication is messages in JSON for the subscribers to a topic.
type Publication struct {
	Topic string `json:"topic"`
	Type  string `json:"type"`
	// Body is as in a [Message]. Bodies, in its place, are published in order.
	Body   json.RawMessage   `json:"body,omitempty"`
	Bodies []json.RawMessage `json:"bodies,omitempty"`
	// NoWait only queues the copies. One that is not handled becomes a dead letter.
	NoWait    bool `json:"noWait,omitempty"`
	Encrypted bool `json:"encrypted,omitempty"`
}

// Published is what came of a [Publication].
type Published struct {
	// Messages is how many were published, and at least one. The node stops before a body
	// that it would refuse, and once a tenth of its time has gone: send the rest again.
	Messages int `json:"messages"`
	// Handled counts the copies that were, unless NoWait was set.
	Handled int          `json:"handled"`
	Failed  []FailedCopy `json:"failed"`
}

// FailedCopy is one that its subscriber failed on, or had not handled in time.
type FailedCopy struct {
	// Index is that of the message in Bodies.
	Index int `json:"index,omitempty"`
	// Agent is "" if the copies were not waited for, and some found no room in time.
	Agent string `json:"agent"`
	Error string `json:"error"`
	Class string `json:"class"`
}

func failedCopy(index int, agent string, err error) FailedCopy {
	return FailedCopy{index, agent, err.Error(), className(err)}
}

var errLate = fault.Timeout.New("it has not handled it in time, but may yet")

func publish(ctx context.Context, n *node.Node, p Publication) (Published, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	out := Published{Failed: []FailedCopy{}}
	if len(p.Bodies) == 0 {
		p.Bodies = []json.RawMessage{p.Body}
	} else if len(p.Body) > 0 {
		return out, fault.Invalid.New("a publication has body or bodies, not both")
	}
	if err := n.Sync(ctx); err != nil {
		return out, err
	}
	deadline, _ := ctx.Deadline()
	lastStart := time.Now().Add(time.Until(deadline) / 10)
	for _, body := range p.Bodies {
		if err := out.add(ctx, n, &p, body); err != nil && out.Messages == 0 {
			return out, err
		} else if err != nil || len(out.Failed) >= maxFailedCopies || time.Now().After(lastStart) {
			break
		}
	}
	return out, nil
}

// add publishes one message. After an error no copy of it was sent.
func (out *Published) add(ctx context.Context, n *node.Node, p *Publication, body json.RawMessage) error {
	msg, err := n.ParseMessage("", p.Type, body)
	if err != nil {
		return err
	}
	if p.NoWait {
		if err := n.Publish(ctx, p.Topic, msg, sendOptions(p.Encrypted)...); errors.Is(err, fault.Full) {
			out.Failed = append(out.Failed, failedCopy(out.Messages, "", err))
		} else if err != nil {
			return err
		}
		out.Messages++
		return nil
	}
	got, err := n.PublishConfirmed(ctx, p.Topic, msg, sendOptions(p.Encrypted)...)
	if err != nil && got.Subscribers == 0 {
		return err
	}
	for _, f := range got.Failed {
		out.Failed = append(out.Failed, failedCopy(out.Messages, f.Agent, f.Err))
	}
	for _, name := range got.Silent {
		out.Failed = append(out.Failed, failedCopy(out.Messages, name, errLate))
	}
	out.Messages++
	out.Handled += got.Subscribers - len(got.Failed) - len(got.Silent)
	return nil
}

// Publish publishes the first message, and as many more as [Published] says. That
// some copies failed is no error.
func (c *Client) Publish(ctx context.Context, p Publication) (Published, error) {
	if err := checkJSON("the message", p.Body); err != nil {
		return Published{}, err
	}
	for i, body := range p.Bodies {
		if err := checkJSON("the message", body); err != nil && i == 0 {
			return Published{}, err
		} else if err != nil {
			p.Bodies = p.Bodies[:i]
			break
		}
	}
	return post[Published](ctx, c, "publish", p)
}
