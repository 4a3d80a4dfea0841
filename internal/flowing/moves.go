package flowing

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/flowpb"
)

// A verb is a stage's move, as an error names it.
type verb string

const (
	// A stage may make any number of these. All but the last lead to its next stage.
	request  verb = "request"
	next     verb = "go on"
	ask      verb = "ask an agent"
	scatter  verb = "scatter"
	initiate verb = "initiate"
	// Each of these is its only move, beside initiations.
	reply  verb = "reply"
	goTo   verb = "go to an endpoint"
	direct verb = "go on directly"
)

func (v verb) alone() bool { return v == reply || v == goTo || v == direct }

// Left reports whether the stage has passed the flow out of its endpoint.
func (r *Run) Left() bool { return r.did == reply || r.did == goTo }

// move makes one, if the stage may. f is given the address of the next stage.
func (r *Run) move(v verb, o *Options, f func(onward *flowpb.Address) error) error {
	if err := r.Check(); err != nil {
		return err
	}
	here, leaves := r.In.GetTo(), v == reply || v == goTo
	var err error
	switch {
	case r.did != "" && (v.alone() || r.did.alone()):
		err = Refusal{fault.Invalid.New("it has chosen to %s already", r.did)}
	case !leaves && int(here.GetStage())+1 >= r.Stages:
		err = Refusal{fault.Invalid.New("it is the last stage of %s", here.GetName())}
	case o.NonPersistent || o.Key != "":
		err = Refusal{fault.Invalid.New("only an initiation can be non-persistent, or have a key")}
	case leaves:
		err = f(nil)
	default:
		onward := &flowpb.Address{Name: here.GetName(), Stage: here.GetStage() + 1}
		if onward.State, err = r.state(); err == nil {
			err = f(onward)
		}
	}
	r.did, r.sideloads = cmp.Or(r.did, v), nil
	return r.fail(v, err)
}

// follow returns the envelope that follows the stage's own.
func (r *Run) follow(to *flowpb.Address, stack []*flowpb.Address) *flowpb.Envelope {
	e := Follow(r.In, to, stack)
	e.From, e.Properties = r.Stage(), r.Properties()
	e.Trail = extendTrail(r.In.GetTrail(), &flowpb.Hop{
		Id: r.In.GetId(), Stage: e.GetFrom(), Node: r.Site.Node, Began: r.Began.UnixNano(), Took: int64(time.Since(r.Began)),
	})
	return e
}

// Follow returns an envelope with all that a flow keeps from one to the next.
func Follow(in *flowpb.Envelope, to *flowpb.Address, stack []*flowpb.Address) *flowpb.Envelope {
	return &flowpb.Envelope{
		Version: Version, Id: rand.Uint64(), Trace: in.GetTrace(), Initiator: in.GetInitiator(), Origin: in.GetOrigin(), From: in.GetFrom(),
		To: to, Stack: stack, Properties: in.GetProperties(), Interactive: in.GetInteractive(), NonPersistent: in.GetNonPersistent(),
		Deadline: in.GetDeadline(), Calls: in.GetCalls() + 1, Trail: in.GetTrail(),
	}
}

// Moving is the context with which a stage's move calls [Site.Sending].
type Moving struct {
	context.Context
	Run *Run
}

func (r *Run) seal(e *flowpb.Envelope, msg any, o Options) (Output, error) {
	o.Sideloads = with(r.sideloads, o.Sideloads)
	return r.Site.seal(Moving{r.Context, r}, e, msg, &o)
}

func (r *Run) send(e *flowpb.Envelope, msg any, o Options) error {
	out, err := r.seal(e, msg, o)
	if err != nil {
		return err
	}
	return r.Outputs.Add(out)
}

func (r *Run) call(to, back *flowpb.Address, msg any, o Options) error {
	return r.send(r.follow(to, append(slices.Clip(r.In.GetStack()), back)), msg, o)
}

// Request calls an endpoint.
func (r *Run) Request(to string, msg any, o Options) error {
	return r.move(request, &o, func(onward *flowpb.Address) error {
		if err := CheckEndpoint(to); err != nil {
			return err
		}
		return r.call(&flowpb.Address{Name: to}, onward, msg, o)
	})
}

// Ask calls an agent.
func (r *Run) Ask(agent string, msg any, timeout time.Duration, o Options) error {
	return r.move(ask, &o, func(onward *flowpb.Address) error {
		if err := names.CheckAgent(agent); err != nil {
			return fault.Invalid.New("%v", err)
		}
		if err := checkTimeout(timeout); err != nil {
			return err
		}
		return r.call(&flowpb.Address{Sort: flowpb.Address_QUESTION, Name: agent, Time: int64(timeout)}, onward, msg, o)
	})
}

// Next passes a message to the next stage.
func (r *Run) Next(msg any, o Options) error {
	return r.move(next, &o, func(onward *flowpb.Address) error { return r.send(r.follow(onward, r.In.GetStack()), msg, o) })
}

// NextDirect has [Run.Do] run the next stage.
func (r *Run) NextDirect(msg any) error {
	if r.Steps == nil { // a stash, whose endpoint may be on another node
		return r.Next(msg, Options{})
	}
	return r.move(direct, new(Options), func(onward *flowpb.Address) (err error) {
		e := r.follow(onward, r.In.GetStack())
		e.Calls, e.Sideloads = r.In.GetCalls(), r.sideloads
		if e.Message, err = Encode(msg); err == nil {
			r.direct = e
		}
		return err
	})
}

// GoTo leaves the reply to another endpoint.
func (r *Run) GoTo(to string, msg any, o Options) error {
	return r.move(goTo, &o, func(*flowpb.Address) error {
		if err := CheckEndpoint(to); err != nil {
			return err
		}
		return r.send(r.follow(&flowpb.Address{Name: to}, r.In.GetStack()), msg, o)
	})
}

// Reply answers the endpoint's caller.
func (r *Run) Reply(msg any, o Options) error {
	return r.move(reply, &o, func(*flowpb.Address) error {
		stack := r.In.GetStack()
		if o.State != nil {
			return Refusal{fault.Invalid.New("the state that a reply meets is its caller's")}
		}
		if len(stack) == 0 {
			r.Logger().Info("a reply is ignored, since the endpoint was sent its message and not asked")
			return nil
		}
		return r.send(r.follow(stack[len(stack)-1], stack[:len(stack)-1]), msg, o)
	})
}

func checkTimeout(d time.Duration) error {
	if d <= 0 || d > MaxTime {
		return fault.Invalid.New("its time-out must be above 0, and at most ten years")
	}
	return nil
}
