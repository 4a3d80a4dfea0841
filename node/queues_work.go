package node

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/queuepb"
)

// QueueSelection picks some of a queue's work. The zero value is all that waits:
// what is ready, in order, and then what is delayed. Work in flight is never picked.
type QueueSelection struct {
	// Dead picks from the dead work instead.
	Dead bool
	// ID, unless it is 0, picks one message.
	ID int64
	// Trace, which is for a stage, picks the messages with exactly that trace id.
	Trace string
	// Skip is how many to pass over, when browsing, and Limit the most to pick, or 0.
	Skip, Limit int
}

func (s QueueSelection) request(verb queuepb.Request_Verb) *queuepb.Request {
	return &queuepb.Request{Verb: verb, Dead: s.Dead, Id: s.ID, Skip: int64(s.Skip), Limit: int64(s.Limit)}
}

// QueuedMessage is one piece of a queue's work.
type QueuedMessage struct {
	ID         int64
	From, Type string
	// Message is nil if this node does not know the type, if it was sent encrypted,
	// or if Size, that of its encoding, is over 256 KiB. A stage's is a [json.RawMessage].
	Message    any
	Size       int
	Attributes map[string]string
	Priority   int
	// Age is the time since the queue took it, and Delay what it has yet to wait.
	Age, Delay time.Duration
	// Failures counts its attempts, and Cause is why the last failed, or why it is dead.
	Failures int
	Cause    string

	// The rest is for a stage's message, whose Attributes are its flow's properties.
	// Node has it in flight or, if none has, is where it last failed.
	Trace, Node string
	// To is its stage or, in @tell and @ask, its receiver. Stack is where replies will
	// go, the next one first. If Size is over 256 KiB, browsing by ID gives these.
	To    string
	Stack []string
	State json.RawMessage
}

// BrowseQueue returns a page of a queue's work, which stays where it is, and whether
// there is more. A page ends at 1,000 messages, or after 1 MiB.
//
// Here, and for a redrive or a purge, name may be that of a flow's stage, such as
// "orders.stage1", unless a queue has it. "flow/orders.stage1" always means the stage.
func (n *Node) BrowseQueue(ctx context.Context, name string, which QueueSelection) (page []QueuedMessage, more bool, err error) {
	if stage, err := n.selectStage(ctx, name, which); err != nil {
		return nil, false, err
	} else if stage != nil {
		return n.browseStage(ctx, *stage)
	}
	a, err := n.askQueue(ctx, name, which.request(queuepb.Request_BROWSE))
	for _, it := range a.GetItems() {
		l := it.GetLetter()
		m := QueuedMessage{
			ID: it.GetId(), From: cmp.Or(l.GetCaller(), l.GetFrom()), Type: l.GetType(), Size: int(it.GetSize()), Attributes: l.GetAttributes(),
			Priority: int(it.GetPriority()), Age: time.Duration(it.GetAge()), Delay: time.Duration(it.GetDelay()),
			Failures: int(it.GetFailures()), Cause: it.GetCause(),
		}
		if payload := codec.Encoded(n.program.types.ByName(m.Type), l.GetData()); len(l.GetData()) == m.Size {
			if msg, err := payload.Value(); err == nil {
				m.Message = msg
			}
		}
		page = append(page, m)
	}
	return page, a.GetMore(), err
}

// RedriveQueue makes dead work ready again, with all its attempts and no time to
// live, and returns how much. It takes which.Dead as set. If the queue fills up
// first, the rest stays dead and the error is [agent.ErrFull].
func (n *Node) RedriveQueue(ctx context.Context, name string, which QueueSelection) (int, error) {
	which.Dead = true
	if stage, err := n.selectStage(ctx, name, which); err != nil {
		return 0, err
	} else if stage != nil {
		return n.flows.Redrive(ctx, *stage)
	}
	a, err := n.askQueue(ctx, name, which.request(queuepb.Request_REDRIVE))
	if a.GetMore() {
		err = fault.Full.New("queue %s is full after %d messages were redriven; the rest are still dead", name, a.GetCount())
	}
	return int(a.GetCount()), err
}

// PurgeQueue deletes work for good, and returns how much. Its senders are not told.
func (n *Node) PurgeQueue(ctx context.Context, name string, which QueueSelection) (int, error) {
	if stage, err := n.selectStage(ctx, name, which); err != nil {
		return 0, err
	} else if stage != nil {
		return n.flows.Purge(ctx, *stage)
	}
	a, err := n.askQueue(ctx, name, which.request(queuepb.Request_PURGE))
	return int(a.GetCount()), err
}
