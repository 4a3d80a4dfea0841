package flowing

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Options is what the options of a message come to.
type Options struct {
	State     any
	Delay     time.Duration
	Sideloads map[string][]byte
	// Properties, and the rest, hold from this message on.
	Properties                 map[string]string
	Interactive, NonPersistent bool
	TTL                        time.Duration
	Key                        string
}

// Initiation is the beginning of a flow.
type Initiation struct {
	From, Trace string
	// To is an endpoint or a topic.
	To      *flowpb.Address
	Message any
	// ReplyTo may be nil.
	ReplyTo    *flowpb.Address
	ReplyState any
	Options
}

// Begin makes the first envelope of a flow, inside a stage or, with no parent, outside any.
func (s *Site) Begin(ctx context.Context, in Initiation, parent *flowpb.Envelope) (Output, error) {
	trace, err := traceUnder(parent.GetTrace(), in.Trace)
	if err != nil {
		return Output{}, err
	}
	e := &flowpb.Envelope{
		Id: rand.Uint64(), Trace: trace, Initiator: in.From, Origin: in.To.GetName(), From: in.From, To: in.To,
		Properties: parent.GetProperties(), NonPersistent: in.NonPersistent,
	}
	if parent != nil {
		e.Calls = parent.GetCalls() + 1
	}
	e.Trail = extendTrail(nil, &flowpb.Hop{Id: e.GetId(), Node: s.Node, Began: time.Now().UnixNano()})
	err = CheckEndpoint(in.To.GetName())
	if to := in.ReplyTo; to != nil && err == nil {
		if to.State, err = encodeState(in.ReplyState); to.GetSort() != flowpb.Address_CALLER {
			err = cmp.Or(err, CheckEndpoint(to.GetName()))
		}
		e.Stack = []*flowpb.Address{to}
	}
	if in.Key != "" && in.NonPersistent {
		err = cmp.Or(err, fault.Invalid.New("a non-persistent flow cannot have a key"))
	} else if in.Key != "" {
		err = cmp.Or(err, CheckName("key", in.Key))
	}
	if err != nil {
		return Output{}, err
	}
	return s.seal(ctx, e, in.Message, &in.Options)
}

// seal completes an envelope whose route is set.
func (s *Site) seal(ctx context.Context, e *flowpb.Envelope, msg any, o *Options) (_ Output, err error) {
	e.Version = Version
	if err := apply(e, o); err != nil {
		return Output{}, err
	}
	if e.Message, err = Encode(msg); err != nil {
		return Output{}, err
	}
	if sort := e.GetTo().GetSort(); sort == flowpb.Address_QUESTION || sort == flowpb.Address_ANSWER {
		if listed, err := s.Types.Pack(msg, true); err == nil { // an agent goes by the name
			e.Message.Type = listed.Type.Name
		}
	}
	if s.Sending != nil {
		e.Properties = with(map[string]string{}, e.GetProperties())
		if err := s.Sending(ctx, e, msg); err != nil {
			return Output{}, err
		}
	}
	out := Output{Envelope: e, Size: proto.Size(e), Delay: o.Delay, Key: o.Key}
	if limit := min(s.MessageLimit(), MaxOutputBytes); int64(out.Size) > limit {
		return Output{}, fault.TooBig.New("with its states and sideloads the message has %d bytes; the limit is %d", out.Size, limit)
	}
	return out, errors.Join(checkProperties(e.GetProperties()), checkGrowth(e))
}

func apply(e *flowpb.Envelope, o *Options) (err error) {
	if min(o.Delay, o.TTL) < 0 || max(o.Delay, o.TTL) > MaxTime {
		return fault.Invalid.New("a delay or a time to live must be from 0 to ten years")
	}
	for name := range o.Sideloads {
		if err := CheckName("sideload", name); err != nil {
			return err
		}
	}
	e.Sideloads, e.Properties, e.Interactive = o.Sideloads, with(e.GetProperties(), o.Properties), e.GetInteractive() || o.Interactive
	if o.TTL > 0 {
		end := time.Now().Add(o.TTL).UnixNano()
		e.Deadline = min(end, cmp.Or(e.GetDeadline(), end))
	}
	if o.State != nil {
		e.To.State, err = Encode(o.State)
	}
	return err
}

// with leaves both maps as they are, since envelopes share them.
func with[V any](old, added map[string]V) map[string]V {
	if len(added) == 0 {
		return old
	}
	both := make(map[string]V, len(old)+len(added))
	maps.Copy(both, old)
	maps.Copy(both, added)
	return both
}

func checkProperties(properties map[string]string) error {
	size := 0
	for name, value := range properties {
		if err := CheckName("property", name); err != nil {
			return err
		}
		if size += len(name) + len(value); !utf8.ValidString(value) {
			return fault.Invalid.New("property %q is not valid UTF-8", name)
		}
	}
	if size > maxProperties {
		return fault.TooBig.New("the flow's properties have %d bytes; the limit is %d", size, maxProperties)
	}
	return nil
}

// checkGrowth ends a flow that would run for ever.
func checkGrowth(e *flowpb.Envelope) error {
	switch {
	case len(e.GetStack()) > maxDepth:
		return Refusal{fault.Refused.New("the call stack is at its limit, a depth of %d; does an endpoint call itself for ever?", maxDepth)}
	case e.GetCalls() >= maxCalls:
		return Refusal{fault.Refused.New("the flow and its parents are at their limit of %d calls; does it loop or start itself for ever?", maxCalls)}
	}
	return nil
}

// Refusal is a stage's failure that another attempt would only repeat.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// Outputs is what one stage or one transaction sends.
type Outputs struct {
	All   []Output
	Bytes int
}

// Add refuses what is over the limits.
func (o *Outputs) Add(out Output) error {
	if len(o.All) == maxOutputs || o.Bytes+out.Size > MaxOutputBytes {
		return fault.TooBig.New("one stage or transaction can send %d messages, and %d bytes", maxOutputs, MaxOutputBytes)
	}
	o.All, o.Bytes = append(o.All, out), o.Bytes+out.Size
	return nil
}
