package admin

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strconv"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/topics"
	"github.com/rove-agents/rove/node"
)

// maxLatest is the limit of [node.KeepLatest].
const maxLatest = 1 << 20

// The events of a subscription, which also has [endEvent].
const (
	subscribedEvent = "subscribed" // it holds on every node
	messageEvent    = "message"
)

// Subscription is what [Client.Subscribe] is to receive.
type Subscription struct {
	Pattern string
	// Latest, unless it is 0, is as for [node.KeepLatest].
	Latest int
	// OnSubscribed, if set, is called once the subscription holds on every live node.
	OnSubscribed func()
}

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

func subscribeRoute() route {
	return route{
		method: http.MethodGet, path: "subscribe", id: "subscribe",
		summary: "Server-sent events: subscribed once that holds on every node, message for each publication, and end with a failure",
		params: []parameter{
			{name: "pattern", typ: "string", help: "A topic, or a pattern.", required: true},
			{name: "latest", typ: "integer", help: "Drop all but so many of each publisher's waiting messages, and never slow it."},
		},
		out: shape{media: eventMedia, of: reflect.TypeFor[Received]()}, handle: subscribe,
	}
}

func subscribe(ctx context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
	pattern := r.URL.Query().Get("pattern")
	if err := topics.CheckPattern(pattern); err != nil {
		return nil, fault.Invalid.New("%v", err)
	}
	latest, err := numberIn(r.URL.Query(), "latest", 0, 1, maxLatest)
	if err != nil {
		return nil, err
	}
	s := stream{node: n, subscription: true}
	s.deadline, _ = ctx.Deadline()
	s.source = func(ctx context.Context, send sendFunc) error {
		options := []node.SubscribeOption{node.OnSubscribed(func() { _ = send(subscribedEvent, nothing{}) })} // a failure ends ctx
		if latest > 0 {
			options = append(options, node.KeepLatest(latest))
		}
		return n.Subscribe(ctx, pattern, func(p node.Publication) error { return send(messageEvent, receivedOf(p)) }, options...)
	}
	return s, nil
}

// Subscribe calls f with each publication, until f fails, ctx ends or the node ends the
// stream, and returns why. A message is handled once the node has written it. The node
// cuts off a caller that has read nothing for 10 s while messages wait.
func (c *Client) Subscribe(ctx context.Context, s Subscription, f func(Received) error) error {
	query := url.Values{"pattern": {s.Pattern}}
	if s.Latest != 0 {
		query.Set("latest", strconv.Itoa(s.Latest))
	}
	return follow(ctx, c, "subscribe", query, follower[Received]{subscribedEvent, messageEvent, s.OnSubscribed, f})
}
