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

func (c *cell) Multicast(to hosting.Audience, msg any, o *hosting.SendOptions) (int, error) {
	receivers, f, err := c.h.fanOut(c.ep, to, msg, o)
	for _, name := range receivers {
		if err := f.Send(name); err != nil {
			f.Return(name, c.returnNumber(), err)
		}
	}
	return len(receivers), err
}

func (h *Host) fanOut(from *mts.Endpoint, to hosting.Audience, msg any, o *hosting.SendOptions) (receivers []string, f mts.Fanout, err error) {
	if receivers, err = h.Audience(to); err == nil {
		f, err = from.Fanout(len(receivers), msg, o != nil && o.Shared, h.header(o))
	}
	if err != nil {
		return nil, f, err
	}
	return receivers, f, nil
}

// Multicast is for callers outside any agent. It waits until ctx ends for room in
// the channels of receivers that can be reached.
func (h *Host) Multicast(ctx context.Context, to hosting.Audience, msg any, o *hosting.SendOptions) (int, error) {
	if h.closing.Load() {
		return 0, h.errClosed()
	} else if err := ctx.Err(); err != nil {
		return 0, err
	}
	receivers, f, err := h.fanOut(h.gateway.ep, to, msg, o)
	for left := receivers; len(left) > 0; {
		var full []string
		for _, name := range left {
			refusal := f.Send(name)
			if refusal == nil {
				continue
			}
			e, _ := h.cfg.Pages.Lookup(name)
			if errors.Is(refusal, fault.Full) && e.Reachable && !h.closing.Load() {
				if ctx.Err() == nil {
					full = append(full, name)
					continue
				}
				err = fmt.Errorf("%w: %w", refusal, ctx.Err())
			}
			f.Return(name, 0, refusal)
		}
		if left = full; len(left) > 0 {
			h.awaitRoom(ctx)
		}
	}
	return len(receivers), err
}

func (h *Host) awaitRoom(ctx context.Context) {
	select {
	case <-h.gateway.ep.Progress():
	case <-time.After(roomPoll):
	case <-ctx.Done():
	}
}
