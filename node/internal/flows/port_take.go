package flows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/proto/flowpb"
)

// ticketLife is how long an agent's initiation is known by its envelope's id,
// should it come again because this node crashed before it could acknowledge it.
const ticketLife = time.Hour

func sizeOf(e *flowpb.Envelope) int { return proto.Size(e) }

// take handles one letter, and reports false if there is none.
func (p *Port) take(post hosting.Post) bool {
	l := post.Peek()
	if l == nil {
		return false
	}
	if l.Answers != 0 {
		post.Done(p.takeAnswer(post, l))
		return true
	}
	msg, err := post.Unpack(l)
	e := p.e
	e.mu.Lock()
	defer e.mu.Unlock()
	switch m := msg.(type) {
	case *flowpb.Signal:
		if m.GetVersion() <= flowing.Version { // without it, a survey still finds the rows
			e.signalled(l.From, m)
		}
	case *flowpb.Envelope:
		if err = cmp.Or(err, flowing.Check(m)); err == nil {
			err = e.arrived(m, len(l.Data))
		}
	case *flowpb.Start:
		if err = cmp.Or(err, checkStart(m)); err == nil {
			ticket := post.Hold()
			e.startFor(l, m, func(err error) { p.settle(ticket, err) })
			return true
		}
	default:
		if err == nil || errors.Is(err, fault.UnknownType) {
			err = fault.Refused.New("%s takes no %s; begin a flow with package flow", post.Name(), l.Type)
		}
	}
	post.Done(err)
	return true
}

func (p *Port) takeAnswer(post hosting.Post, l *hosting.Letter) error {
	a := answer{letter: l}
	if l.Type == string(proto.MessageName((*agentpb.Outcome)(nil))) {
		msg, err := post.Unpack(l)
		outcome, _ := msg.(*agentpb.Outcome)
		a.err = cmp.Or(err, fault.Decode(outcome.GetFault()))
	}
	if !p.answer(l.Answers, a) {
		return fault.Expired.New("the flow no longer waits for this reply")
	}
	return nil
}

// arrived takes an envelope from another node, or from the dead letters.
func (e *Engine) arrived(envelope *flowpb.Envelope, size int) error {
	to := envelope.GetTo()
	switch {
	case to.GetSort() == flowpb.Address_TOPIC:
		return e.deliverPublication(envelope)
	case to.GetSort() == flowpb.Address_CALLER && to.GetName() == e.cfg.Node:
		e.answerCall(envelope)
		return nil
	case to.GetSort() == flowpb.Address_STAGE && flowing.CheckEndpoint(to.GetName()) != nil:
		return flowing.CheckEndpoint(to.GetName())
	}
	j, err := e.hold(envelope, size)
	if err == nil && to.GetSort() == flowpb.Address_STAGE {
		e.place(j, false)
	} else if err == nil {
		e.forward(j)
	}
	return err
}

// checkStart keeps what the database would refuse out of a batch that others share.
func checkStart(s *flowpb.Start) error {
	e := s.GetEnvelope()
	err := cmp.Or(flowing.Check(e), flowing.CheckEndpoint(e.GetTo().GetName()), flowing.CheckName("trace id", e.GetTrace()))
	if s.GetKey() != "" {
		err = cmp.Or(err, flowing.CheckName("key", s.GetKey()))
	}
	if s.GetDelay() < 0 || s.GetDelay() > int64(flowing.MaxTime) || e.GetTo().GetSort() != flowpb.Address_STAGE || e.GetGathering() != nil {
		err = cmp.Or(err, fault.Invalid.New("it is no initiation"))
	}
	return err
}

// startFor begins an agent's flow.
func (e *Engine) startFor(l *hosting.Letter, s *flowpb.Start, done func(error)) {
	out := flowing.Output{Envelope: s.GetEnvelope(), Size: len(l.Data), Delay: time.Duration(s.GetDelay()), Key: s.GetKey()}
	if l.Request != 0 {
		out.Envelope.Stack = []*flowpb.Address{{Sort: flowpb.Address_ANSWER, Name: l.Caller, Number: l.Request, Time: l.Deadline}}
	}
	r := &result{done: func(err error) {
		if errors.Is(err, flow.ErrRepeated) && (s.GetKey() == "" || l.Request == 0) {
			err = nil
		}
		done(err)
	}}
	if err := e.sort(r, []flowing.Output{out}); err != nil {
		done(err)
		return
	}
	if len(r.rows) > 0 && out.Key == "" {
		r.rows[0].Key, r.rows[0].keyLife = fmt.Sprintf("@%x", out.Envelope.GetId()), ticketLife
	}
	e.initiate(r)
}
