package flows

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// This file is [flowing.Engine].

// Initiator returns one for a sender outside any stage.
func (e *Engine) Initiator(from string) *flow.Initiator {
	return new(flow.Initiator(flowing.NewInitiator(flowing.Starter{Site: e.Open(), From: from, Engine: e})))
}

// initiate commits or admits a result with one output, unless withdraw is called first.
func (e *Engine) initiate(r *result) (withdraw func()) {
	if len(r.after) > 0 {
		return e.admit(r.after[0].Envelope, func() { e.submit(r) })
	}
	e.submit(r)
	return func() {}
}

// Start implements [flowing.Engine].
func (e *Engine) Start(ctx context.Context, out flowing.Output) error {
	if err := e.start(ctx, out); !errors.Is(err, flow.ErrRepeated) {
		return err
	}
	return nil
}

func (e *Engine) start(ctx context.Context, out flowing.Output) error {
	ended := make(chan error, 1)
	r := &result{done: func(err error) { ended <- err }}
	if err := errors.Join(ctx.Err(), e.sort(r, []flowing.Output{out})); err != nil {
		return err
	}
	if out.Envelope.GetTo().GetSort() == flowpb.Address_TOPIC {
		e.MembersChanged() // whoever has joined is to get it, however recently
	}
	e.mu.Lock()
	withdraw := e.initiate(r)
	e.mu.Unlock()
	select {
	case err := <-ended:
		return err
	case <-e.ctx.Done():
		return e.errClosed()
	case <-ctx.Done():
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch withdraw(); {
	case len(ended) > 0:
		return <-ended
	case len(r.after) > 0:
		return fmt.Errorf("%w: %w", fault.Full.New("too many non-persistent flows to %s are under way", out.Envelope.GetOrigin()), ctx.Err())
	}
	return fmt.Errorf("%w: %w", fault.OutcomeUnknown.New("the message may yet be stored"), ctx.Err())
}

// Call implements [flowing.Engine].
func (e *Engine) Call(ctx context.Context, begin func(*flowpb.Address) (flowing.Output, error)) (*flowpb.Value, error) {
	number, replies := rand.Uint64(), make(chan *flowpb.Envelope, 1)
	out, err := begin(&flowpb.Address{Sort: flowpb.Address_CALLER, Name: e.cfg.Node, Number: number})
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.calls[number] = replies
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.calls, number)
	}()
	if err := e.start(ctx, out); err != nil {
		return nil, err
	}
	select {
	case reply := <-replies:
		return reply.GetMessage(), failureOf(reply)
	case <-e.ctx.Done():
		return nil, e.errClosed()
	case <-ctx.Done():
		return nil, e.whyNoReply(out.Envelope, ctx.Err())
	}
}

func (e *Engine) whyNoReply(first *flowpb.Envelope, cause error) error {
	if !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if ep := e.endpoints[first.GetOrigin()]; (ep == nil || ep.stopped) && len(e.peers.serving[first.GetOrigin()]) == 0 {
		return fmt.Errorf("%w: %w", fault.Timeout.New("no node serves the endpoint, and flow %s waits for one", first.GetTrace()), cause)
	}
	return fmt.Errorf("%w: %w", fault.Timeout.New("flow %s has not replied", first.GetTrace()), cause)
}

func (e *Engine) answerCall(reply *flowpb.Envelope) {
	if replies := e.calls[reply.GetTo().GetNumber()]; replies != nil {
		delete(e.calls, reply.GetTo().GetNumber())
		replies <- reply
	}
}

// Transact implements [flowing.Engine].
func (e *Engine) Transact(ctx context.Context, f func(*sql.Tx) ([]flowing.Output, error)) error {
	return e.outside(ctx, &result{whole: true}, func(t *trial) error {
		tx, err := t.lend()
		if err == nil {
			t.Outputs.All, err = f(tx)
		}
		return err
	})
}

// Resume implements [flowing.Engine].
func (e *Engine) Resume(ctx context.Context, stash *flowpb.Envelope, step flowing.Step) error {
	return e.outside(ctx, new(result), func(t *trial) error {
		t.In, t.Stages = stash, int(stash.GetStages())
		return t.run(step)
	})
}

// outside commits what f does on the caller's goroutine, and then runs its hooks.
func (e *Engine) outside(ctx context.Context, r *result, f func(*trial) error) error {
	if e.ctx.Err() != nil {
		return e.errClosed()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // which rolls back after a panic
	defer context.AfterFunc(e.ctx, cancel)()
	t := e.newTrial(ctx)
	committed, err := t.close(r, f(t))
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	r.done = func(err error) { ended <- err }
	e.mu.Lock()
	if committed != nil {
		e.applyResults(committed)
	} else {
		e.submit(r)
	}
	e.mu.Unlock()
	if err := <-ended; err != nil && !errors.Is(err, flow.ErrRepeated) {
		return err
	}
	e.runHooks(r.hooks, flow.Attempt{TraceID: t.In.GetTrace(), Stage: t.Stage()}, false)
	return nil
}

// Join implements [flowing.Engine].
func (e *Engine) Join(ctx context.Context, app *sql.Tx, out flowing.Output) error {
	if app == nil || out.Envelope.GetNonPersistent() {
		return fault.Invalid.New("joining needs a transaction, and a persistent flow")
	}
	r := &result{whole: true}
	if err := e.sort(r, []flowing.Output{out}); err != nil {
		return err
	}
	store, b, err := e.lentBatch(ctx, r)
	if err != nil {
		return err
	}
	tx, err := store.DB().Join(ctx, app)
	if err == nil {
		err = b.writeLent(store, tx)
	}
	if err == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.expect(r.rows[0].stage)
	}
	return err
}
