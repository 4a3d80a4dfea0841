package node

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/mts"
)

// Send queues a message for an agent on any node, waiting for room until ctx
// ends. After nil it is handled once, and in the order of this node's calls, or
// becomes a dead letter here.
func (n *Node) Send(ctx context.Context, to string, msg any, options ...agent.SendOption) error {
	if len(options) == 0 && n.tracer == nil {
		return n.host.Send(ctx, to, msg, nil)
	}
	o := sendOptions(options)
	span := n.tracer.Send(ctx, "send", to, msg, &o)
	return span.End(n.host.Send(ctx, to, msg, &o))
}

// Deliver is [Node.Send] that returns once the message has been handled, or with
// its failure. The message expires at ctx's deadline, unless a queue has taken it by
// then. After [agent.ErrTimeout] it may have been handled.
func (n *Node) Deliver(ctx context.Context, to string, msg any, options ...agent.SendOption) error {
	o := sendOptions(options)
	o.Receipt = true
	span := n.tracer.Send(ctx, "deliver", to, msg, &o)
	_, err := n.host.Ask(ctx, to, msg, o)
	return span.End(err)
}

// Ask sends a message as [Node.Deliver] does, and returns the agent's reply,
// which must be a T.
func Ask[T any](ctx context.Context, n *Node, to string, msg any, options ...agent.SendOption) (T, error) {
	o := sendOptions(options)
	span := n.tracer.Send(ctx, "ask", to, msg, &o)
	reply, err := n.host.Ask(ctx, to, msg, o)
	typed, ok := reply.(T)
	if err == nil && !ok {
		err = fault.Invalid.New("%s replied with a %T, not a %s", to, reply, reflect.TypeFor[T]())
	}
	return typed, span.End(err)
}

// Multicast is [Node.Send] to each agent of an audience, and returns how many there
// are. A copy whose channel is full becomes a dead letter if its receiver is
// unreachable, or has handled nothing for 5 s. Otherwise it does when ctx ends, and that is the error.
func (n *Node) Multicast(ctx context.Context, to agent.Audience, msg any, options ...agent.SendOption) (int, error) {
	o, audience := sendOptions(options), hosting.AudienceOf(hosting.Receivers(to))
	span := n.tracer.Send(ctx, "multicast", audience.Name, msg, &o)
	count, err := n.host.Multicast(ctx, audience, msg, &o)
	return count, span.End(err)
}

// Audience returns, sorted, the agents that a multicast from this node would reach now.
func (n *Node) Audience(of agent.Audience) ([]string, error) {
	receivers, err := n.host.Audience(hosting.AudienceOf(hosting.Receivers(of)))
	return slices.Clone(receivers), err
}

func sendOptions(options []agent.SendOption) (o hosting.SendOptions) {
	for _, option := range options {
		option(&o)
	}
	return o
}

// ParseMessage builds a message for an agent from JSON, or a zero one from no
// text. The type is a wire name or, if that leaves no doubt, its last part.
func (n *Node) ParseMessage(to, typeName string, text []byte) (any, error) {
	var preferred []any
	if e, ok := n.pages.Lookup(to); ok && n.program.kinds[e.Kind] != nil {
		preferred = n.program.kinds[e.Kind].Messages
	}
	t, err := n.program.types.Find(typeName, preferred)
	if err != nil {
		return nil, err
	}
	return t.FromJSON(text)
}

// DeadLetter is a message from a sender on this node that was not handled.
type DeadLetter struct {
	// ID rises with each dead letter of this run of the node.
	ID       uint64
	Time     time.Time
	From, To string
	Type     string
	Err      error
	// Encrypted says that the message required encryption.
	Encrypted bool

	payload codec.Payload
}

// Message returns the message, or nil if it was too large to keep or cannot be read.
func (d DeadLetter) Message() any {
	if d.payload.Type == nil {
		return nil
	}
	msg, err := d.payload.Value()
	if err != nil {
		return nil
	}
	return msg
}

// DeadLetters returns the node's newest dead letters, up to 10,000 and 16 MiB,
// oldest first.
func (n *Node) DeadLetters() (letters []DeadLetter) {
	for _, d := range n.host.Transport().DeadLetters() {
		letters = append(letters, DeadLetter{d.ID, d.Time, d.From, d.To, d.Type, d.Err, d.Encrypted, d.Payload})
	}
	return letters
}

// Resend sends dead letters again, oldest first, and takes them off the list.
// The node is their sender, and replies go to the original one. It returns how
// many it sent, which leaves out those no longer listed or too large to keep.
func (n *Node) Resend(ctx context.Context, ids ...uint64) (int, error) {
	n.resending.Lock()
	defer n.resending.Unlock()
	wanted := map[uint64]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	var letters []mts.DeadLetter
	for _, d := range n.host.Transport().DeadLetters() {
		if wanted[d.ID] {
			letters = append(letters, d)
		}
	}
	return n.host.Resend(ctx, letters)
}
