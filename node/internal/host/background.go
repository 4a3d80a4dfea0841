package host

import (
	"context"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// maxWork is how many background functions one agent may have running.
const maxWork = 10_000

func (c *cell) Go(work func(context.Context) (any, error)) uint64 {
	w := c.newWait(agentpb.Pending_WORK)
	ws := c.waits
	c.addWait(w)
	if ws.working >= maxWork {
		w.err = fault.Full.New("%s has %d functions in the background, which is the limit", c.name, maxWork)
		c.schedule(w, 0)
		return w.id
	}
	ctx, cancel := context.WithCancel(c.TraceContext())
	w.cancel = cancel
	ws.working++
	c.h.cfg.Runtime.Background(func() {
		var result any
		err := fault.HandlerFailed.New("background work ended its goroutine")
		defer c.post(func() {
			cancel()
			if ws.working--; ws.pending.Get(w.id) == w {
				w.cancel, w.result, w.err = nil, result, err
				c.waitChanged(w.id)
				c.schedule(w, c.h.after(0))
			}
		})
		if panicked := fault.Guard(func() error { result, err = work(ctx); return nil }); panicked != nil {
			err = fault.HandlerFailed.New("background work failed: %v", panicked)
		}
	})
	return w.id
}
