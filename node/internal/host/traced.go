package host

import (
	"context"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/tracing"
)

// traced is the spans of an agent on a node that traces. Relays have none: they
// pass a message's trace on with its other attributes.
type traced struct {
	handler atomic.Pointer[tracing.Span] // of the present message
	wish    atomic.Pointer[tracing.Span] // of the handler that has asked for a move
}

func (h *Host) newTraced(t *tenant) *traced {
	if h.cfg.Tracer == nil || t.kind.Relay || t.kind.Name == "" {
		return nil
	}
	return new(traced)
}

func (c *cell) TraceContext() context.Context {
	if c.traced == nil {
		return context.Background()
	}
	return c.traced.handler.Load().Context()
}

// invokeTraced calls invoke again, inside a span.
func (c *cell) invokeTraced(msg any) error {
	d := tracing.Delivery{Agent: c.name, Kind: c.kind.Name, Message: msg}
	if e := c.current; e != nil {
		h := e.Header()
		d.From, d.Topic, d.Attributes, d.Encrypted = e.Channel.From, h.Topic, h.Attributes, h.Encrypted
	}
	span, err := c.h.cfg.Tracer.Handle(d), tracing.ErrUnfinished
	c.traced.handler.Store(span)
	defer func() { c.traced.handler.Store(nil); _ = span.End(err) }()
	err = c.invoke(msg)
	return err
}

// traceSend begins the span of one of the agent's sends, and returns the options that carry it.
func (c *cell) traceSend(verb, to string, msg any, o *hosting.SendOptions) (*tracing.Span, *hosting.SendOptions) {
	if c.traced == nil || mts.IsControl(to) {
		return nil, o
	}
	stamped := new(hosting.SendOptions)
	if o != nil {
		*stamped = *o
	}
	return c.h.cfg.Tracer.Send(c.TraceContext(), verb, to, msg, stamped), stamped
}

// traceMove begins the span of a move, and returns a done that ends it.
func (h *Host) traceMove(c *cell, node string, done func(error)) func(error) {
	var cause *tracing.Span
	if c.traced != nil {
		cause = c.traced.wish.Swap(nil)
	}
	if h.cfg.Tracer == nil || node == h.cfg.Node {
		return done
	}
	span := h.cfg.Tracer.Move(cause, c.name, c.kind.Name, node)
	return func(err error) { done(span.End(err)) }
}
