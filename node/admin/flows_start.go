package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/proto/flowpb"
)

// flowSender is the initiator of the flows that begin here.
const flowSender = "admin"

// FlowStart begins a flow. Its options are those of package flow.
type FlowStart struct {
	Endpoint string `json:"endpoint"`
	Trace    string `json:"trace"`
	// Body is read as the endpoint's type. Without it the message is that type's zero value.
	Body          json.RawMessage `json:"body,omitempty"`
	Key           string          `json:"key,omitempty"`
	Interactive   bool            `json:"interactive,omitempty"`
	NonPersistent bool            `json:"nonPersistent,omitempty"`
	// Delay is a duration, such as 90s.
	Delay string `json:"delay,omitempty"`
}

type flowSent struct {
	Served bool `json:"served"`
}

func (s FlowStart) parse(ctx context.Context) (json.RawMessage, []flow.Option, error) {
	delay, err := params.Duration(cmp.Or(s.Delay, "0s"))
	if err != nil {
		return nil, nil, fault.Invalid.New("delay: %v", err)
	}
	if key, ok := ctx.Value(keyOfRequest{}).(string); ok && s.Key == "" && !s.NonPersistent {
		s.Key = key
	}
	options := []flow.Option{flow.Key(s.Key), flow.Delay(delay)}
	if s.Interactive {
		options = append(options, flow.Interactive())
	}
	if s.NonPersistent {
		options = append(options, flow.NonPersistent())
	}
	if len(s.Body) == 0 {
		s.Body = json.RawMessage("null")
	}
	return s.Body, options, nil
}

func sendFlow(ctx context.Context, n *node.Node, s FlowStart) (flowSent, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	msg, options, err := s.parse(ctx)
	if err == nil {
		err = n.Initiator(flowSender).Send(ctx, s.Trace, s.Endpoint, msg, options...)
	}
	if s.NonPersistent { // otherwise the database has the key, and a repeat can safely try again
		err = afterBeginning(err)
	}
	return flowSent{slices.ContainsFunc(n.Members(), func(m cluster.Member) bool {
		offer := new(flowpb.Offer)
		return m.Status.Live() && proto.Unmarshal([]byte(m.Flows), offer) == nil && slices.Contains(offer.GetEndpoints(), s.Endpoint)
	})}, err
}

func callFlow(ctx context.Context, n *node.Node, s FlowStart) (json.RawMessage, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	msg, options, err := s.parse(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := flow.Call[json.RawMessage](ctx, n.Initiator(flowSender), s.Trace, s.Endpoint, msg, options...)
	if errors.Is(err, flow.ErrRepeated) {
		return nil, fault.Refused.New("%v", err)
	}
	if errors.Is(err, flowing.ErrReplied) { // the request was not at fault
		return nil, acted{fault.Other.New("%v", err)}
	}
	if len(reply) == 0 {
		reply = json.RawMessage("null")
	}
	return reply, afterBeginning(err)
}

// envelopeJSON shows a dead non-persistent message, whose own JSON would have its values in base64.
func envelopeJSON(e *flowpb.Envelope) (json.RawMessage, error) {
	shown := struct {
		Trace   string          `json:"trace"`
		To      string          `json:"to"`
		Stack   []string        `json:"stack,omitempty"`
		Type    string          `json:"type"`
		Message json.RawMessage `json:"message,omitempty"`
		State   json.RawMessage `json:"state,omitempty"`
	}{Trace: e.GetTrace(), To: flowing.Describe(e.GetTo()), Type: e.GetMessage().GetType()}
	for _, frame := range slices.Backward(e.GetStack()) {
		shown.Stack = append(shown.Stack, flowing.Describe(frame))
	}
	// A value that cannot be read here is left out.
	shown.Message, _ = flowing.JSON(e.GetMessage())
	shown.State, _ = flowing.JSON(e.GetTo().GetState())
	return marshal(shown)
}

// SendFlow returns once the message is stored or, if it is non-persistent, accepted.
// It reports whether a node serves the endpoint; if none does, the message waits for one.
func (c *Client) SendFlow(ctx context.Context, s FlowStart) (served bool, err error) {
	if err := checkJSON("the message", s.Body); err != nil {
		return false, err
	}
	out, err := post[flowSent](ctx, c, "flow-send", s)
	return out.Served, err
}

// CallFlow returns the flow's reply. After a time-out the flow goes on.
func (c *Client) CallFlow(ctx context.Context, s FlowStart) (json.RawMessage, error) {
	if err := checkJSON("the message", s.Body); err != nil {
		return nil, err
	}
	return post[json.RawMessage](ctx, c, "flow-call", s)
}
