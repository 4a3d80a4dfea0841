package flow

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// ErrRepeated says that a [Key] has begun a flow already. It is the error of a [Call], of
// [Initiator.Transact], which then commits nothing, and of an initiation through [Initiator.Join].
var ErrRepeated = errors.New("a flow with that key has begun already")

// Initiator begins flows, under the name of a sender. A node gives one, which is
// safe for concurrent use, and so does a stage's [Context].
//
// Every flow needs a trace id of up to 256 bytes, which is on each of its log lines.
// After nil from a node's initiator the message is stored, and waits for a node that
// serves its endpoint. After an error of the context or the database it may be
// stored too; a [Key] makes it safe to try again.
type Initiator flowing.Initiator

func (in *Initiator) starter() flowing.Starter { return flowing.StarterOf((*flowing.Initiator)(in)) }

// Send begins a flow that has no reply.
func (in *Initiator) Send(ctx context.Context, traceID, to string, msg any, options ...Option) error {
	return in.starter().Start(ctx, initiation(traceID, to, msg, options))
}

func initiation(traceID, to string, msg any, options []Option) flowing.Initiation {
	return flowing.Initiation{Trace: traceID, To: &flowpb.Address{Name: to}, Message: msg, Options: apply(options)}
}

// Return is where the reply to a request goes.
type Return struct {
	sort  flowpb.Address_Sort
	name  string
	state any
}

// To has the reply go to a terminator, with a state, which may be nil.
func To(terminator string, state any) Return { return Return{flowpb.Address_STAGE, terminator, state} }

// ToTopic has the reply go to each [Subscription] to a topic.
func ToTopic(topic string, state any) Return { return Return{flowpb.Address_TOPIC, topic, state} }

// Request begins a flow whose reply goes to a terminator.
func (in *Initiator) Request(ctx context.Context, traceID, to string, msg any, reply Return, options ...Option) error {
	i := initiation(traceID, to, msg, options)
	i.ReplyTo, i.ReplyState = &flowpb.Address{Sort: reply.sort, Name: reply.name}, reply.state
	return in.starter().Start(ctx, i)
}

// Publish sends a message to each [Subscription] to a topic. It is stored only if it
// has to wait: for a commit or a [Delay], or to have its [Key] checked. A crash can
// then repeat it.
func (in *Initiator) Publish(ctx context.Context, traceID, topic string, msg any, options ...Option) error {
	s, i := in.starter(), initiation(traceID, topic, msg, options)
	i.To.Sort = flowpb.Address_TOPIC
	if s.Parent != nil {
		i.NonPersistent = i.NonPersistent || s.Parent.GetNonPersistent() && i.Key == ""
	} else if s.Put == nil && i.Delay == 0 && i.Key == "" {
		i.NonPersistent = true
	}
	return s.Start(ctx, i)
}

// Call begins a flow and waits for its reply, as an HTTP handler would. If the flow's
// message dies, the error is agent.ErrHandlerFailed, with the cause. If ctx ends
// first, the flow goes on, and its reply is dropped.
func Call[R any](ctx context.Context, in *Initiator, traceID, to string, msg any, options ...Option) (result R, err error) {
	s := in.starter()
	if err := cmp.Or(s.Free("Call"), flowing.CheckType[R]()); err != nil {
		return result, err
	}
	reply, err := s.Engine.Call(ctx, func(replyTo *flowpb.Address) (flowing.Output, error) {
		i := initiation(traceID, to, msg, options)
		i.ReplyTo = replyTo
		return s.Begin(ctx, i)
	})
	if err != nil {
		return result, fmt.Errorf("call %.256s: %w", to, err)
	}
	if err := flowing.Decode(reply, &result); err != nil {
		return result, fmt.Errorf("call %.256s: %w: %w", to, flowing.ErrReplied, err)
	}
	return result, nil
}

// Transact runs f in a transaction of the society's database, as [Context.Tx] gives
// one. If f returns nil, its statements and the flows that it has begun through the
// initiator that it is given are committed together. Otherwise nothing is, nor if one
// of those flows could not begin.
func (in *Initiator) Transact(ctx context.Context, f func(tx Tx, in *Initiator) error) error {
	s := in.starter()
	if err := s.Free("Transact"); err != nil {
		return err
	}
	return s.Engine.Transact(ctx, func(tx *sql.Tx) ([]flowing.Output, error) {
		var outputs flowing.Outputs
		s.Put = func(_ context.Context, out flowing.Output) error {
			if s.Put == nil {
				return sql.ErrTxDone
			}
			return outputs.Add(out)
		}
		var failure error
		s.Failed = func(err error) error {
			failure = cmp.Or(failure, err)
			return err
		}
		inner := Initiator(flowing.NewInitiator(s))
		defer func() { s.Put = nil }()
		err := f(lent{tx}, &inner)
		return outputs.All, cmp.Or(err, failure)
	})
}

// Join returns an initiator that stores its flows in the application's own
// transaction, so that they begin if that commits. It must be on the society's
// database, through the driver of pgx or of modernc.org/sqlite. Rove is not told of
// the commit, and looks for it at growing intervals; [Initiator.Transact] is quicker.
func (in *Initiator) Join(tx *sql.Tx) *Initiator {
	s := in.starter()
	refusal := s.Free("Join")
	s.Put = func(ctx context.Context, out flowing.Output) error {
		if refusal != nil {
			return refusal
		}
		return s.Engine.Join(ctx, tx, out)
	}
	return new(Initiator(flowing.NewInitiator(s)))
}

// Unstash goes on with a flow from [Context.Stash], at any time and on any node. f
// takes the place of the stage, runs once on the caller's goroutine, and is as atomic
// as any stage. Each call goes on with the flow anew.
func Unstash[S, M any](ctx context.Context, in *Initiator, stash []byte, f func(c *Context, state *S, msg M) error) error {
	s, step := in.starter(), Stage(f)
	e, err := flowing.Parse(stash)
	if err == nil && (e.GetStages() == 0 || f == nil) {
		err = errors.New("it needs a stash and a function")
	}
	if err = cmp.Or(err, s.Free("Unstash"), step.err); err != nil {
		return fmt.Errorf("unstash: %w", err)
	}
	return s.Engine.Resume(ctx, e, step.run)
}
