package admin

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

const (
	eventMedia = "text/event-stream"
	// endEvent is the last of every stream, and has a failure.
	endEvent = "end"
	// maxEventStreams is how many streams of the society's events one server has open.
	maxEventStreams = 64
	// A caller that does not take streamChunk bytes in streamPatience is cut off.
	streamChunk, streamPatience = 64 << 10, 10 * time.Second
	// lastWords is how long a server that is closing waits for a caller to read.
	lastWords = 500 * time.Millisecond
)

// streams are those of one server.
type streams struct {
	// Subscriptions count apart, so that they cannot keep an operator from the events.
	subscriptions, others atomic.Int64
	limit                 int          // of subscriptions
	patience              atomic.Int64 // a duration
	closing               context.Context
}

// stream is a handler's answer that goes on, as server-sent events.
type stream struct {
	node         *node.Node
	subscription bool
	deadline     time.Time
	// source returns why it has ended.
	source func(ctx context.Context, send sendFunc) error
}

// sendFunc writes one event or, for no name, a comment. Its failure ends the source's context.
type sendFunc func(event string, data any) error

func (all *streams) serve(w http.ResponseWriter, r *http.Request, s stream) {
	open, limit, what := &all.others, maxEventStreams, "streams of events"
	if s.subscription {
		open, limit, what = &all.subscriptions, all.limit, "subscriptions"
	}
	defer open.Add(-1)
	if open.Add(1) > int64(limit) {
		fail(w, fault.Full.New("node %s serves %d %s, which is the limit", s.node.Name(), limit, what))
		return
	}
	w.Header().Set("Content-Type", eventMedia)
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodHead {
		return
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	if !s.deadline.IsZero() {
		defer time.AfterFunc(time.Until(s.deadline), func() { cancel(fault.Timeout.New("the stream's time is over")) }).Stop()
	}
	control := http.NewResponseController(w)
	cut := make(chan struct{})
	stop := context.AfterFunc(all.closing, func() {
		defer close(cut)
		cancel(fault.Closed.New("node %s has shut down", s.node.Name()))
		_ = control.SetWriteDeadline(time.Now().Add(lastWords)) // of a write that is blocked
	})
	defer func() {
		if !stop() {
			<-cut
		}
	}()
	_ = control.Flush() // if it fails, so does the next write
	err := s.source(ctx, func(event string, data any) error {
		err := all.write(w, event, data)
		if err != nil {
			cancel(err)
		}
		return err
	})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	_ = all.write(w, endEvent, failure{Error: err.Error(), Class: className(err)}) // the caller may have gone
}

func (all *streams) write(w http.ResponseWriter, event string, data any) error {
	text, err := marshal(data)
	if err != nil {
		return err
	}
	if text = fmt.Appendf(nil, "event: %s\ndata: %s\n", event, text); event == "" {
		text = []byte(":\n\n")
	}
	control := http.NewResponseController(w)
	for chunk := range slices.Chunk(text, streamChunk) {
		// In this order, a server that closes meanwhile still has the last word.
		if _ = control.SetWriteDeadline(time.Now().Add(time.Duration(all.patience.Load()))); all.closing.Err() != nil {
			_ = control.SetWriteDeadline(time.Now().Add(lastWords))
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return control.Flush()
}
