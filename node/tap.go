package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/topics"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/tap"
)

// maxLatest is the limit of [agent.KeepLatest].
const maxLatest = 1 << 20

// Publication is a message that [Node.Subscribe] has received.
type Publication struct {
	Topic, Sender string
	// Type is the wire name of the message's type.
	Type string
	// Message is nil if this node cannot read it, and Err then says why, such as
	// [agent.ErrUnknownType].
	Message any
	Err     error
	// Dropped is how many of the sender's were dropped before it, for [KeepLatest].
	Dropped int
}

// SubscribeOption changes [Node.Subscribe].
type SubscribeOption func(*subscription)

type subscription struct {
	options []agent.SubscribeOption
	holds   func()
	err     error
}

// KeepLatest is [agent.KeepLatest].
func KeepLatest(n int) SubscribeOption {
	return func(s *subscription) {
		if s.options = append(s.options, agent.KeepLatest(n)); n < 1 || n > maxLatest {
			s.err = fault.Invalid.New("cannot keep the latest %d messages; the range is 1 to %d", n, maxLatest)
		}
	}
}

// OnSubscribed calls f once, between two messages, when the subscription holds on
// every live node. All that is published from then on is received.
func OnSubscribed(f func()) SubscribeOption { return func(s *subscription) { s.holds = f } }

// Subscribe calls f, on the caller's goroutine, with what is published on the topics
// that match a pattern. It returns the error of f or of ctx, [agent.ErrClosed] when
// the node ends, or [agent.ErrStopped] if its agent is stopped.
//
// A message is handled when f returns, so a slow f slows the publishers, unless
// [KeepLatest] is given. What is on its way at the end is discarded, and counts as handled.
//
// The subscriber is an agent of kind "rove/tap", which answers no survey and ends
// with the call. It stays through [Node.Evacuate], and no restart brings it back.
func (n *Node) Subscribe(ctx context.Context, pattern string, f func(Publication) error, options ...SubscribeOption) error {
	s := subscription{holds: func() {}}
	for _, option := range options {
		option(&s)
	}
	if err := errors.Join(topics.CheckPattern(pattern), s.err); err != nil {
		return fault.Invalid.New("%v", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	name, t := "tap-"+n.Name()+"-"+strings.ToLower(rand.Text()[:12]), tap.New(ctx, pattern, s.options...)
	if err := n.await(context.WithoutCancel(ctx), func(done func(error)) { n.host.Pin(name, host.TapKind, t, done) }); err != nil {
		return err
	}
	defer func() {
		cancel()
		select {
		case <-t.Gone:
			_ = n.await(context.WithoutCancel(ctx), func(done func(error)) { n.host.Unpin(name, done) }) // it fails only if the node has ended
		case <-n.done:
		}
	}()
	for holds := t.Holds; ctx.Err() == nil; {
		select {
		case <-holds:
			holds = nil
			s.holds()
		case l := <-t.Letters:
			p := Publication{Topic: l.Topic, Sender: l.From, Type: l.Type, Dropped: l.Dropped}
			payload := codec.Encoded(n.program.types.ByName(l.Type), l.Data)
			if p.Message, p.Err = payload.Value(); p.Err != nil {
				p.Message = nil
			}
			if err := f(p); err != nil {
				return err
			}
			t.Handled()
		case <-t.Gone:
			if ctx.Err() == nil && !n.host.Closing() {
				return fault.Stopped.New("the subscriber %s was stopped", name)
			}
			return cmp.Or(ctx.Err(), n.errShutDown())
		case <-n.done:
			return n.errShutDown()
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
