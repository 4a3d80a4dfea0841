package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/topics"
	"github.com/rove-agents/rove/node"
)

const (
	eventMedia = "text/event-stream"
	// maxStreams is how many streams with a source one server has open. Subscriptions
	// count apart, so that they cannot keep an operator from the events.
	maxStreams = 64
	// A caller that does not take streamChunk bytes in streamPatience is cut off.
	streamChunk, streamPatience = 64 << 10, 10 * time.Second
	// maxLatest is the limit of [node.KeepLatest].
	maxLatest = 1 << 20
)

// The events of a subscription.
const (
	subscribedEvent = "subscribed" // it holds on every node
	messageEvent    = "message"
	endEvent        = "end" // with a failure
)

// Received is a [node.Publication].
type Received struct {
	Topic  string `json:"topic"`
	Sender string `json:"sender"`
	Type   string `json:"type"`
	// Body is missing if the node cannot read the message, and Error then says why.
	Body    json.RawMessage `json:"body,omitempty"`
	Error   string          `json:"error,omitempty"`
	Dropped int             `json:"dropped,omitempty"`
}

// streams are those of one server.
type streams struct {
	subscribed, sourced atomic.Int64
	limit               int          // of subscriptions
	patience            atomic.Int64 // a duration
	closing             context.Context
}

// stream is a handler's answer that goes on.
type stream struct {
	node     *node.Node
	pattern  string
	options  []node.SubscribeOption
	deadline time.Time
	// source, if set, takes the place of a subscription. An event with no name is a comment.
	source func(ctx context.Context, send func(event string, data any) error) error
}

func subscribeRoute() route {
	return route{
		method: http.MethodGet, path: "subscribe", id: "subscribe",
		summary: "Server-sent events: subscribed once that holds on every node, message for each publication, and end with a failure",
		params: []parameter{
			{name: "pattern", typ: "string", help: "A topic, or a pattern.", required: true},
			{name: "latest", typ: "integer", help: "Drop all but so many of each publisher's waiting messages, and never slow it."},
		},
		out: shape{media: eventMedia, of: reflect.TypeFor[Received]()},
		handle: func(ctx context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
			q := r.URL.Query()
			s := stream{node: n, pattern: q.Get("pattern")}
			s.deadline, _ = ctx.Deadline()
			if err := topics.CheckPattern(s.pattern); err != nil {
				return nil, fault.Invalid.New("%v", err)
			}
			if q.Has("latest") {
				latest, err := strconv.Atoi(q.Get("latest"))
				if err != nil || latest < 1 || latest > maxLatest {
					return nil, fault.Invalid.New("latest: %.20q is not a number from 1 to %d", q.Get("latest"), maxLatest)
				}
				s.options = append(s.options, node.KeepLatest(latest))
			}
			return s, nil
		},
	}
}

func (all *streams) serve(w http.ResponseWriter, r *http.Request, s stream) {
	open, limit := &all.subscribed, all.limit
	if s.source != nil {
		open, limit = &all.sourced, maxStreams
	}
	defer open.Add(-1)
	if open.Add(1) > int64(limit) {
		fail(w, fault.Full.New("node %s serves %d subscriptions, which is the limit", s.node.Name(), limit))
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
		defer time.AfterFunc(time.Until(s.deadline), func() { cancel(fault.Timeout.New("the subscription's time is over")) }).Stop()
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
	send := func(event string, data any) error {
		text, err := marshal(data)
		if err != nil {
			return err
		}
		if text = fmt.Appendf(nil, "event: %s\ndata: %s\n", event, text); event == "" {
			text = []byte(":\n\n")
		}
		for chunk := range slices.Chunk(text, streamChunk) {
			if _ = control.SetWriteDeadline(time.Now().Add(time.Duration(all.patience.Load()))); all.closing.Err() != nil {
				_ = control.SetWriteDeadline(time.Now().Add(lastWords))
			}
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
		return control.Flush()
	}
	_ = control.Flush() // if it fails, so does the next write
	subscribed := node.OnSubscribed(func() {
		if err := send(subscribedEvent, nothing{}); err != nil {
			cancel(err)
		}
	})
	var err error
	if s.source != nil {
		err = s.source(ctx, send)
	} else {
		err = s.node.Subscribe(ctx, s.pattern, func(p node.Publication) error { return send(messageEvent, receivedOf(p)) }, append(s.options, subscribed)...)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	_ = send(endEvent, failure{Error: err.Error(), Class: className(err)}) // the caller may have gone
}

// lastWords is how long a server that is closing waits for a caller to read.
const lastWords = 500 * time.Millisecond

func receivedOf(p node.Publication) Received {
	r := Received{Topic: p.Topic, Sender: p.Sender, Type: p.Type, Dropped: p.Dropped}
	err := p.Err
	if err == nil {
		r.Body, err = codec.ToJSON(p.Message)
	}
	if err != nil {
		r.Body, r.Error = nil, err.Error()
	}
	return r
}
