// Package flow is for request and reply that read like a function and survive any crash.
//
// An [Endpoint] is a list of stages. A stage calls another endpoint and returns;
// the reply arrives at the next stage, with the endpoint's state as the last one
// left it. The call stack and its states travel in the message, so any node that
// has the endpoint can run any stage. A flow begins at an [Initiator], and mostly
// ends at a [Terminator] or in a [Call].
//
// A stage is atomic: its message is consumed, and what it sends is stored, in one
// transaction of the society's database, or neither. It may be run more than once,
// but takes effect once, also on the tables that it writes through [Context.Tx].
// A stage that returns an error or panics is tried again, and its message is dead
// when its attempts are used up. Messages are not ordered.
//
// Messages and states are protobuf messages, plain Go structs or basic types, and
// need no listing. A reader's type need not be its writer's: fields are matched by
// name or number, and those that are missing are zero. Any message can be written
// and read as a [encoding/json.RawMessage].
package flow

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Endpoint is a named list of stages. Give it to each node that is to serve it. A
// fault in its definition is reported when a node is started with it.
type Endpoint flowing.Endpoint[Settings]

// Step is a stage of an endpoint whose state is an S.
type Step[S any] struct {
	run flowing.Step
	err error
}

// Staged returns an endpoint of up to 100 stages. Their queues are named name,
// name.stage1, and so on. A name has up to 256 bytes.
func Staged[S any](name string, stages ...Step[S]) Endpoint {
	d := flowing.Definition[Settings]{Name: name, Err: flowing.CheckType[S]()}
	if len(stages) == 0 || len(stages) > flowing.MaxStages {
		d.Err = fmt.Errorf("it has %d stages; give it from 1 to %d", len(stages), flowing.MaxStages)
	}
	for i, s := range stages {
		if s.run == nil {
			s.err = errors.New("it has no function")
		}
		if d.Steps = append(d.Steps, s.run); s.err != nil {
			d.Err = errors.Join(d.Err, fmt.Errorf("stage %d: %w", i, s.err))
		}
	}
	if d.Err != nil {
		d.Err = fmt.Errorf("endpoint %q: %w", name, d.Err)
	}
	d.Err = cmp.Or(flowing.CheckEndpoint(name), d.Err)
	return Endpoint(flowing.NewEndpoint(d))
}

// Stage returns a stage that takes an M. The first stage's state is zero, unless its
// message came with a [State]. A message that cannot be read as an M is dead at once.
func Stage[S, M any](f func(c *Context, state *S, msg M) error) Step[S] {
	if f == nil {
		return Step[S]{}
	}
	return Step[S]{err: flowing.CheckType[M](), run: func(r *flowing.Run) error {
		var state S
		var msg M
		if err := errors.Join(flowing.Decode(r.In.GetTo().GetState(), &state), read(r.In, &msg)); err != nil {
			return Refuse(err)
		}
		r.State = func() (*flowpb.Value, error) { return flowing.EncodeAt(&state) }
		return f((*Context)(flowing.NewHandle(r)), &state, msg)
	}}
}

func read[M any](e *flowpb.Envelope, msg *M) error {
	g, gathers := any(msg).(gatherer)
	switch scattered := e.GetGathering() != nil; {
	case gathers && scattered:
		return g.gather(e.GetGathering())
	case scattered:
		return fmt.Errorf("the stage after a scatter must take a flow.Gathered, not a %T", *msg)
	}
	return flowing.Decode(e.GetMessage(), msg)
}

// Last returns a stage that replies with its result, unless it has called
// [Context.Reply] or [Context.GoTo] itself.
func Last[S, M, R any](f func(c *Context, state *S, msg M) (R, error)) Step[S] {
	if f == nil {
		return Step[S]{}
	}
	s := Stage(func(c *Context, state *S, msg M) error {
		result, err := f(c, state, msg)
		if err != nil || c.run().Left() {
			return err
		}
		return c.Reply(result)
	})
	s.err = errors.Join(s.err, flowing.CheckType[R]())
	return s
}

// Single returns an endpoint of one stage, with no state, that replies as [Last] does.
func Single[M, R any](name string, f func(c *Context, msg M) (R, error)) Endpoint {
	if f == nil {
		return Staged(name, Step[struct{}]{})
	}
	return Staged(name, Last(func(c *Context, _ *struct{}, msg M) (R, error) { return f(c, msg) }))
}

// Terminator returns an endpoint of one stage, at which flows end. Its state is the
// one that the initiator gave to [To].
func Terminator[S, M any](name string, f func(c *Context, state *S, msg M) error) Endpoint {
	return Staged(name, Stage(f))
}

// Subscription returns a terminator for a topic: every node that has it, and is up
// at the time, gets each message. These topics are apart from those of agents.
func Subscription[S, M any](topic string, f func(c *Context, state *S, msg M) error) Endpoint {
	d := Terminator(topic, f).definition()
	d.Topic = true
	return Endpoint(flowing.NewEndpoint(d))
}

func (e Endpoint) definition() flowing.Definition[Settings] {
	return flowing.DefinitionOf(flowing.Endpoint[Settings](e))
}

// Name returns the endpoint's name.
func (e Endpoint) Name() string { return e.definition().Name }

// With returns the endpoint with other settings. Those that a node's configuration
// gives take their place, one by one.
func (e Endpoint) With(s Settings) Endpoint {
	d := e.definition()
	d.Settings = s
	return Endpoint(flowing.NewEndpoint(d))
}

// Refuse returns an error with which a stage makes its message dead at once, with no
// further attempt.
func Refuse(cause error) error {
	return flowing.Refusal{Err: cmp.Or(cause, errors.New("the stage refused its message"))}
}
