package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/mts"
)

// The gateway is the agent that sends and takes replies for callers outside any
// agent. Its name is "@" and the node's.

func (h *Host) receiveAtGateway(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Undeliverable:
		h.complain("a message from outside any agent was not handled", "to", m.To, "error", m.Err)
	case agent.Terminated:
		h.tellActors(m.Name)
	default:
		if ctx.Sender() != "" {
			return fault.Refused.New("nobody on node %s waits for a reply: the message was sent, not asked", h.cfg.Node)
		}
	}
	return nil
}

// roomPoll is how often a blocked caller looks for room that others have freed.
const roomPoll = 50 * time.Millisecond

// Send queues a message from outside any agent, waiting for room until ctx ends.
func (h *Host) Send(ctx context.Context, to string, msg any, o *hosting.SendOptions) error {
	shared, header := o != nil && o.Shared, h.header(o)
	if ctx.Err() == nil && !h.closing.Load() {
		if err := h.gateway.ep.Send(to, msg, shared, header); err == nil || !errors.Is(err, fault.Full) {
			return err
		}
	}
	p, err := h.cfg.Types.Pack(msg, shared)
	if err != nil {
		return err
	}
	return h.sendPacked(ctx, to, &p, header)
}

func (h *Host) sendPacked(ctx context.Context, to string, p *codec.Payload, header *mts.Header) error {
	ep := h.gateway.ep
	if err := ctx.Err(); err != nil && !h.closing.Load() {
		return err
	}
	for !h.closing.Load() {
		err := ep.SendPayload(to, p, header)
		if err == nil || !errors.Is(err, fault.Full) {
			return err
		}
		h.awaitRoom(ctx)
		if ctx.Err() != nil {
			return fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
	return h.errClosed()
}

// Ask sends a message and waits for its reply or, with o.Receipt, until it has
// been handled. The message expires when ctx does.
func (h *Host) Ask(ctx context.Context, to string, msg any, o hosting.SendOptions) (any, error) {
	type result struct {
		reply any
		err   error
	}
	ended := make(chan result, 1)
	o.Request = h.gateway.calls.begin(func(reply any, err error) { ended <- result{reply, err} })
	if deadline, ok := ctx.Deadline(); ok && (o.Deadline.IsZero() || deadline.Before(o.Deadline)) {
		if o.Receipt {
			h.keepExpiry(to, &o)
		}
		o.Deadline = deadline
	}
	err := h.Send(ctx, to, msg, &o)
	if err == nil {
		select {
		case r := <-ended:
			if fault.ClassOf(r.err) != fault.Expired {
				return r.reply, r.err
			}
			return nil, fmt.Errorf("%w: %w", asTimeout(r.err), context.DeadlineExceeded)
		case <-ctx.Done():
			err = h.whyNoAnswer(to, ctx.Err())
		}
	}
	h.gateway.calls.end(o.Request, nil, err)
	return nil, err
}

// keepExpiry notes a message's own deadline, if it may come to a queue.
func (h *Host) keepExpiry(to string, o *hosting.SendOptions) {
	if e, known := h.cfg.Pages.Lookup(to); known && !h.kind(e.Kind).Relay {
		return
	}
	attributes := map[string]string{hosting.ExpiryAttribute: strconv.FormatInt(h.header(o).Deadline, 10)}
	maps.Copy(attributes, o.Attributes)
	o.Attributes = attributes
}

func (h *Host) whyNoAnswer(to string, cause error) error {
	if !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	late := fault.Timeout.New("%s did not answer in time", to)
	e, bound := h.cfg.Pages.Lookup(to)
	switch at, known := h.locate(to, e, bound); {
	case !known:
		late = fmt.Errorf("%w: %w", late, fault.UnknownName.New("no agent has that name"))
	case !e.Reachable:
		late = fmt.Errorf("%w: %w", late, fault.Unreachable.New("its node %s is unreachable", at.Node))
	}
	return quietCause{late, cause}
}

// quietCause is an error that is also its cause, without saying so.
type quietCause struct {
	error
	cause error
}

func (e quietCause) Unwrap() []error { return []error{e.error, e.cause} }

// Resend sends dead letters again, as the node's own messages, and drops those
// that it has sent from the list. It skips those that were too large to keep.
func (h *Host) Resend(ctx context.Context, letters []mts.DeadLetter) (sent int, err error) {
	var ids []uint64
	for _, letter := range letters {
		if !letter.Payload.Sendable() {
			continue
		}
		if err = h.sendPacked(ctx, letter.To, &letter.Payload, &mts.Header{ReplyTo: letter.From, Attributes: letter.Attributes, Encrypted: letter.Encrypted}); err != nil {
			break
		}
		ids = append(ids, letter.ID)
	}
	h.transport.DropDeadLetters(ids)
	return len(ids), err
}
