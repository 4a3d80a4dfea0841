package flowing

import (
	"context"
	"database/sql"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Engine is the part of a node that takes initiations from outside any stage.
type Engine interface {
	// Start returns once the output is stored or, if it is not to be, accepted.
	Start(ctx context.Context, out Output) error
	// Call starts what begin makes with an address for the reply, and returns that reply.
	Call(ctx context.Context, begin func(replyTo *flowpb.Address) (Output, error)) (*flowpb.Value, error)
	// Transact commits f's outputs with its statements.
	Transact(ctx context.Context, f func(*sql.Tx) ([]Output, error)) error
	// Join stores an output in a transaction that the application will end.
	Join(ctx context.Context, tx *sql.Tx, out Output) error
	// Resume runs a step on a stashed envelope, and commits what it does.
	Resume(ctx context.Context, stash *flowpb.Envelope, step Step) error
}

// Initiator underlies flow.Initiator.
type Initiator struct{ starter Starter }

// NewInitiator wraps a starter.
func NewInitiator(s Starter) Initiator { return Initiator{s} }

// StarterOf is the inverse of [NewInitiator].
func StarterOf(in *Initiator) Starter { return in.starter }

// Starter begins flows for one sender.
type Starter struct {
	Site   *Site
	From   string
	Engine Engine
	// Parent is the envelope of the stage in which they begin, or nil.
	Parent *flowpb.Envelope
	// Put, if set, takes the outputs in the engine's place, for a transaction.
	Put func(context.Context, Output) error
	// Failed, if set, is told of every error, and returns it.
	Failed func(error) error
}

// Begin makes the first envelope of a flow.
func (s Starter) Begin(ctx context.Context, in Initiation) (Output, error) {
	if s.Parent == nil {
		if err := CheckName("sender", s.From); err != nil {
			return Output{}, err
		}
	}
	in.From = s.From
	return s.Site.Begin(ctx, in, s.Parent)
}

// Start begins a flow.
func (s Starter) Start(ctx context.Context, in Initiation) error {
	out, err := s.Begin(ctx, in)
	switch {
	case err != nil:
	case s.Put != nil:
		err = s.Put(ctx, out)
	default:
		err = s.Engine.Start(ctx, out)
	}
	if err != nil && s.Failed != nil {
		return s.Failed(err)
	}
	return err
}

// Free says why the starter cannot do something that waits for a commit, or returns nil.
func (s Starter) Free(what string) error {
	if s.Put != nil {
		return fault.Invalid.New("%s cannot be used inside a stage or a transaction", what)
	}
	return nil
}
