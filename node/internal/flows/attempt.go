package flows

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/rove-agents/rove/internal/backoff"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/proto/flowpb"
)

// awayPause keeps a worker that could not reach the database from trying again at once.
const awayPause = 250 * time.Millisecond

// trial is one attempt while it runs.
type trial struct {
	flowing.Run
	e    *Engine
	lent *sqldb.Lent
	// away says that it failed for want of the database, which is no fault of its message.
	away bool
}

func (e *Engine) newTrial(ctx context.Context) *trial {
	t := &trial{e: e, Run: flowing.Run{Context: ctx, Site: e.site, Attempt: 1, Began: time.Now()}}
	t.Lend = t.lend
	return t
}

func (t *trial) lend() (*sql.Tx, error) {
	if t.lent == nil {
		store, err := t.e.store(t.Context)
		if err == nil {
			t.lent, err = store.DB().Lend(t.Context)
		}
		if t.away = err != nil; t.away {
			return nil, err
		}
	}
	return t.lent.App, nil
}

// attempt runs a job, and sees to its result.
func (e *Engine) attempt(ctx context.Context, j *job) {
	t := e.newTrial(ctx)
	t.Steps, t.Stages, t.Attempt = j.stage.endpoint.Steps, len(j.stage.endpoint.Steps), j.failures+1
	err := errors.New("the stage ended its goroutine")
	defer func() { e.conclude(t, j, err) }()
	if failure := t.load(j); failure != nil {
		err = failure
	} else if j.stage.endpoint.builtIn() {
		err = j.stage.step(&t.Run)
	} else {
		err = t.run(j.stage.step)
	}
}

// load reads the job's envelope, unless it is not to be run.
func (t *trial) load(j *job) error {
	if err := t.Context.Err(); err != nil {
		return err
	}
	if j.envelope == nil {
		if err := t.read(j); err != nil {
			return err
		}
	}
	if t.In = j.envelope; j.crashes > maxCrashes {
		return flowing.Refusal{Err: fmt.Errorf("%d nodes in a row ended while they had it, so it may be what crashes them", maxCrashes)}
	}
	if j.redriven {
		t.In.Deadline = 0
	}
	if end := t.In.GetDeadline(); end != 0 && end <= t.Began.UnixNano() && j.stage.name != tellQueue {
		return flowing.Refusal{Err: fault.Expired.New("the flow's time to live had passed")}
	}
	if g := t.In.GetGathering(); j.isRow() && len(g.GetNames()) > 0 {
		return t.readReplies(g)
	}
	return nil
}

func (t *trial) read(j *job) (err error) {
	if j.body == nil {
		store, err := t.e.store(t.Context)
		if err == nil {
			j.body, err = store.Body(t.Context, j.lease.ID)
		}
		if t.away = err != nil; t.away {
			return err
		}
	}
	var envelope *flowpb.Envelope
	if envelope, err = flowing.Parse(j.body); errors.Is(err, fault.Invalid) {
		return flowing.Refusal{Err: err}
	} else if err == nil { // one of a later version may yet come to a node that reads it
		j.envelope, j.body = envelope, nil
	}
	return err
}

// run calls the user's code.
func (t *trial) run(step flowing.Step) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return intercept(t.e.cfg.Interceptors, &t.Run, step)
}

// close ends the trial. With no error it sorts the outputs into r and, if the
// stage has a transaction, commits them in that.
func (t *trial) close(r *result, err error) (b *batch, _ error) {
	t.End()
	if t.lent != nil {
		defer t.lent.Rollback()
	}
	if err == nil {
		r.hooks, err = t.Hooks, t.e.sort(r, t.Outputs.All)
	}
	if err != nil || t.lent == nil {
		return nil, err
	}
	return t.e.commitLent(t.Context, t.lent, r)
}

func (e *Engine) conclude(t *trial, j *job, err error) {
	r := &result{job: j}
	if j.isRow() && len(j.envelope.GetGathering().GetNames()) > 0 {
		r.gathering = j.envelope.GetGathering()
	}
	committed, err := t.close(r, err)
	took := time.Since(t.Began)
	cutShort := err != nil && (t.Context.Err() != nil || t.away && j.isRow())
	if cutShort && t.away {
		select {
		case <-time.After(awayPause):
		case <-t.Context.Done():
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for (e.desk.bytes > maxUncommitted || j.stage.hooked > maxHooked) && e.ctx.Err() == nil {
		e.desk.relief.Wait()
	}
	e.vacate(j, took)
	switch {
	case cutShort:
		r = &result{job: j, fate: untried}
	case err != nil:
		r = e.failure(j, err)
	}
	if r.began, r.took = t.Began, took; committed != nil {
		e.desk.forget(j)
		e.applyResults(committed)
	} else {
		e.submit(r)
	}
}

// failure decides between another attempt and the dead letters.
func (e *Engine) failure(j *job, err error) *result {
	set := &j.stage.endpoint.settings
	r := &result{job: j, fate: retried, err: err, delay: backoff.After(j.failures+1, set.Backoff, set.MaxBackoff)}
	if _, refused := errors.AsType[flowing.Refusal](err); refused || j.failures+1 >= set.Attempts {
		r.fate = buried
	}
	r.cause = fmt.Sprintf("attempt %d at stage %s on node %s: %v", j.failures+1, j.stage.name, e.cfg.Node, err)
	return r
}
