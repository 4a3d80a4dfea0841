package flows

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/node/internal/tracing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// What a stage sends to something that has no queue commits with it all the same: as
// a message for one of two stages that every node has, which pass it on through the MTS.
const (
	tellQueue = "@tell" // publications, and replies to callers and agents
	askQueue  = "@ask"  // questions for agents
)

const tellAttempts = 6

// errCallerAway has a reply tried again, perhaps by another node: this may be the one that is cut off.
var errCallerAway = errors.New("the caller's node has failed or is cut off")

func (e *Engine) builtIn() []definition {
	settings := flow.Settings{Workers: 1024, Attempts: tellAttempts}
	return []definition{
		{Name: tellQueue, Steps: []flowing.Step{e.tellStep}, Settings: settings},
		{Name: askQueue, Steps: []flowing.Step{e.askStep}, Settings: settings},
	}
}

func (ep *endpoint) builtIn() bool { return strings.HasPrefix(ep.Name, names.System) }

func (e *Engine) tellStep(r *flowing.Run) error {
	switch r.In.GetTo().GetSort() {
	case flowpb.Address_PART: // a reply to a scatter, whose delay has passed
		return r.Outputs.Add(flowing.Output{Envelope: r.In})
	case flowpb.Address_TOPIC:
		e.MembersChanged()
	default:
	}
	told := make(chan error, 1)
	e.mu.Lock()
	e.tell(r.In, func(err error) { told <- err })
	e.mu.Unlock()
	select {
	case err := <-told:
		if errors.Is(err, errCallerAway) && r.Attempt >= tellAttempts {
			r.Logger().Warn("a reply is dropped", "to", flowing.Describe(r.In.GetTo()), "error", err)
			return nil
		}
		return err
	case <-r.Context.Done():
		return r.Context.Err()
	}
}

// tell passes on a publication or a reply. That nobody waits for it any more is no error.
func (e *Engine) tell(envelope *flowpb.Envelope, done func(error)) {
	to := envelope.GetTo()
	ended := func(err error) {
		if errors.Is(err, fault.TooBig) || errors.Is(err, fault.Full) || e.ctx.Err() != nil {
			done(err)
		} else {
			done(nil)
		}
	}
	switch {
	case to.GetSort() == flowpb.Address_TOPIC:
		e.publish(envelope, done)
	case to.GetSort() == flowpb.Address_ANSWER:
		e.port.post(answerTo(envelope, ended))
	case to.GetName() != e.cfg.Node:
		e.tellPort(to.GetName(), envelope, func(err error) {
			if p := e.peers.all[to.GetName()]; err != nil && p != nil && p.failed {
				done(errCallerAway)
			} else {
				ended(err)
			}
		})
	default:
		e.answerCall(envelope)
		done(nil)
	}
}

// tellPort sends an envelope to another node. done is called with the lock.
func (e *Engine) tellPort(node string, envelope *flowpb.Envelope, done func(error)) {
	if p := e.peers.all[node]; p != nil && p.givenUp {
		done(fault.Unreachable.New("node %s is gone or cut off", node))
		return
	}
	e.port.post(&posting{to: PortName(node), message: envelope, done: done})
}

func (e *Engine) publish(envelope *flowpb.Envelope, done func(error)) {
	subscribers := e.peers.subscribing[envelope.GetTo().GetName()]
	left := len(subscribers) + 1
	one := func(err error) {
		if err != nil && e.ctx.Err() == nil {
			e.aside(func() {
				e.cfg.Logger.Warn("a subscriber has missed a publication", "trace", envelope.GetTrace(), "topic", envelope.GetTo().GetName(), "error", err)
			})
		}
		if left--; left == 0 {
			done(e.ctx.Err())
		}
	}
	for _, p := range subscribers {
		e.tellPort(p.name, envelope, one)
	}
	one(e.deliverPublication(envelope))
}

func (e *Engine) deliverPublication(envelope *flowpb.Envelope) error {
	ep := e.endpoints[envelope.GetTo().GetName()]
	if ep == nil || !ep.Topic || ep.stopped {
		return nil
	}
	j, err := e.hold(envelope, sizeOf(envelope))
	if err == nil {
		e.enqueue(j, ep.stages[0])
	}
	return err
}

// tellFailure ends the wait of whoever has called a flow whose message is dead.
func (e *Engine) tellFailure(dead *flowpb.Envelope, cause string) {
	first := dead.GetTo()
	if len(dead.GetStack()) > 0 {
		first = dead.GetStack()[0]
	}
	if first.GetSort() == flowpb.Address_CALLER || first.GetSort() == flowpb.Address_ANSWER {
		notice := &flowpb.Envelope{Version: flowing.Version, Trace: dead.GetTrace(), To: first, Failure: brief(cause)}
		e.tell(notice, func(error) {})
	}
}

func failureOf(e *flowpb.Envelope) error {
	if e.GetFailure() == "" {
		return nil
	}
	return fault.HandlerFailed.New("flow %s failed: %s", e.GetTrace(), e.GetFailure())
}

func (e *Engine) askStep(r *flowing.Run) error {
	to, stack := r.In.GetTo(), r.In.GetStack()
	if len(stack) == 0 {
		return flow.Refuse(errors.New("the question has nobody to answer to"))
	}
	timeout := time.Duration(to.GetTime())
	question := letterOf(r.In.GetMessage())
	question.Deadline, question.Attributes = r.Began.Add(timeout).UnixNano(), map[string]string{"trace": r.In.GetTrace()}
	tracing.Pass(r.In.GetProperties(), question.Attributes)
	answer, err := e.port.ask(r.Context, to.GetName(), question, timeout)
	if err != nil {
		return fmt.Errorf("ask %s: %w", to.GetName(), err)
	}
	reply := flowing.Follow(r.In, stack[len(stack)-1], stack[:len(stack)-1])
	reply.From, reply.Message = answer.From, e.valueOf(answer)
	return r.Outputs.Add(flowing.Output{Envelope: reply, Size: sizeOf(reply)})
}

func letterOf(v *flowpb.Value) hosting.Letter {
	return hosting.Letter{Type: v.GetType(), Data: v.GetData()}
}

func (e *Engine) valueOf(l *hosting.Letter) *flowpb.Value {
	v := &flowpb.Value{Type: l.Type, Data: l.Data}
	if e.cfg.Types.ByName(l.Type).IsProto() {
		v.Form = flowpb.Value_PROTOBUF
	}
	return v
}
