package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/mts"
)

// spread is a multicast or a publication, on its way into its receivers' channels.
type spread struct {
	mts.Fanout
	fan
	h       *Host
	topic   *topic // nil for a multicast
	dropped int
}

func (h *Host) newMulticast(from *mts.Endpoint, to hosting.Audience, msg any, o *hosting.SendOptions) (s spread, err error) {
	if s.names, err = h.Audience(to); err == nil {
		s.Fanout, err = from.Fanout(len(s.names), msg, o != nil && o.Shared, h.header(o))
	}
	s.h = h
	return s, err
}

func (h *Host) newPublication(from *mts.Endpoint, topic string, msg any, o *hosting.SendOptions) (s spread, err error) {
	if s.topic, s.fan, err = h.audiences.resolve(topic); err != nil {
		return s, err
	}
	header := h.header(o)
	if header == nil {
		header = s.topic.header
	} else if header.Topic = topic; header.Request != 0 {
		s.keeps = nil // someone waits for each copy
	}
	s.h = h
	s.Fanout, err = from.Fanout(len(s.names), msg, o != nil && o.Shared, header)
	return s, err
}

// send gives the i-th receiver its copy.
func (s *spread) send(i int) error {
	if s.keeps != nil && s.keeps[i] > 0 {
		dropped, err := s.SendLatest(s.names[i], s.keeps[i])
		s.dropped += dropped
		return err
	}
	// What waits for a receiver that is gone must leave the node room for the others.
	if s.h.transport.Crowded() && !s.h.reaches(s.names[i]) {
		return fault.Unreachable.New("%s is gone or cut off, and node %s holds half of what it may", s.names[i], s.h.cfg.Node)
	}
	return s.Send(s.names[i])
}

func (h *Host) reaches(name string) bool {
	e, _ := h.cfg.Pages.Lookup(name)
	return e.Reachable
}

// stuckAfter is how long a caller waits for a full channel that does not move.
const stuckAfter = 5 * time.Second

func (h *Host) worthWaitingFor(name string) bool {
	return !h.closing.Load() && h.reaches(name) && h.gateway.ep.Quiet(name) < stuckAfter
}

func (s *spread) end() {
	if s.topic != nil {
		s.topic.count(s.h.cfg.Clock.Now(), len(s.names), s.dropped)
	}
}

// sendAll never waits. If it refuses the first copy and all the others, nothing was
// sent, and that is the error; otherwise those that it refuses come back.
func (c *cell) sendAll(s *spread) error {
	var refused []error
	for i := range s.names {
		err := s.send(i)
		if err != nil && len(refused) == i {
			refused = append(refused, err)
		} else if err != nil {
			s.Return(s.names[i], c.returnNumber(), err)
		}
	}
	if len(refused) == len(s.names) && len(refused) > 0 {
		return refused[0]
	}
	for i, err := range refused {
		s.Return(s.names[i], c.returnNumber(), err)
	}
	s.end()
	return nil
}

func (c *cell) Multicast(to hosting.Audience, msg any, o *hosting.SendOptions) (int, error) {
	span, o := c.traceSend("multicast", to.Name, msg, o)
	s, err := c.h.newMulticast(c.ep, to, msg, o)
	if err == nil {
		err = c.sendAll(&s)
	}
	if span.End(err) != nil {
		return 0, err
	}
	return len(s.names), nil
}

func (c *cell) Publish(topic string, msg any, o *hosting.SendOptions) error {
	span, o := c.traceSend("publish", topic, msg, o)
	s, err := c.h.newPublication(c.ep, topic, msg, o)
	if err == nil {
		err = c.sendAll(&s)
	}
	return span.End(err)
}

// Multicast is for callers outside any agent.
func (h *Host) Multicast(ctx context.Context, to hosting.Audience, msg any, o *hosting.SendOptions) (int, error) {
	s, err := h.withRoom(ctx, func() (spread, error) { return h.newMulticast(h.gateway.ep, to, msg, o) })
	if err != nil {
		return 0, err
	}
	return len(s.names), s.sendWaiting(ctx)
}

// Publish is for callers outside any agent.
func (h *Host) Publish(ctx context.Context, topic string, msg any, o *hosting.SendOptions) error {
	s, err := h.withRoom(ctx, func() (spread, error) { return h.newPublication(h.gateway.ep, topic, msg, o) })
	if err != nil {
		return err
	}
	return s.sendWaiting(ctx)
}

// withRoom waits for a node that is full.
func (h *Host) withRoom(ctx context.Context, try func() (spread, error)) (spread, error) {
	for !h.closing.Load() {
		if err := ctx.Err(); err != nil {
			return spread{}, err
		}
		if s, err := try(); err == nil || !errors.Is(err, fault.Full) {
			return s, err
		}
		h.awaitRoom(ctx)
	}
	return spread{}, h.errClosed()
}

// sendWaiting waits, until ctx ends, for room in the channels of receivers that make
// progress. The copies that it cannot send become dead letters.
func (s *spread) sendWaiting(ctx context.Context) (late error) {
	defer s.end()
	var full []int
	try := func(i int) {
		err := s.send(i)
		if err != nil && errors.Is(err, fault.Full) && s.h.worthWaitingFor(s.names[i]) {
			if ctx.Err() == nil {
				full = append(full, i)
				return
			}
			late = fmt.Errorf("%w: %w", err, ctx.Err())
		}
		if err != nil {
			s.Return(s.names[i], 0, err)
		}
	}
	for i := range s.names {
		try(i)
	}
	for len(full) > 0 {
		s.h.awaitRoom(ctx)
		left := full
		full = nil
		for _, i := range left {
			try(i)
		}
	}
	return late
}

func (h *Host) awaitRoom(ctx context.Context) {
	select {
	case <-h.gateway.ep.Progress():
	case <-time.After(roomPoll):
	case <-ctx.Done():
	}
}
