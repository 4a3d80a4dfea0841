package flows

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/sqlqueue"
)

const (
	// sweepEvery is how often an idle node reads its queues' heads, in one statement. That
	// finds a lease that has run out, and a row whose writer died before it could say so.
	sweepEvery = 10 * time.Second
	// tendEvery is how often leases are looked over, while there are any.
	tendEvery = 200 * time.Millisecond
	// After a failure the clerk waits for a time that doubles between these.
	firstPause, lastPause = 50 * time.Millisecond, 2 * time.Second
)

func (e *Engine) clerk() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for pause := firstPause; e.ctx.Err() == nil; {
		wait, err := e.round()
		stir := e.desk.stir
		if e.noteProblem(err); err != nil {
			wait, pause, stir = pause, min(2*pause, lastPause), nil
		} else if pause = firstPause; wait == 0 {
			continue
		}
		timer.Reset(wait)
		select {
		case <-stir:
		case <-timer.C:
		case <-e.ctx.Done():
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failUnleased(e.errClosed())
}

// round does what there is to do, and returns how long there will be nothing else.
func (e *Engine) round() (time.Duration, error) {
	e.mu.Lock()
	d, now := &e.desk, time.Now()
	inUse, surveyDue := d.inUse, !now.Before(d.surveyAt)
	e.mu.Unlock()
	if !inUse {
		return time.Hour, nil
	}
	store, err := e.store(e.ctx)
	if err == nil && surveyDue {
		err = e.survey(store)
	}
	if err != nil {
		return 0, err
	}

	e.mu.Lock()
	b := e.plan(time.Now())
	if b == nil {
		defer e.mu.Unlock()
		return e.rest(), nil
	}
	d.busy = true
	e.mu.Unlock()
	err = b.commit(e.ctx, store)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.apply(b, err)
	d.busy = false
	return 0, err
}

func (e *Engine) rest() time.Duration {
	d := &e.desk
	until := d.surveyAt
	if len(d.leased) > 0 && d.tendAt.Before(until) {
		until = d.tendAt
	}
	return max(1, time.Until(until))
}

// noteProblem logs a change in the database's health, and fails what cannot wait for it.
func (e *Engine) noteProblem(err error) {
	if e.ctx.Err() != nil {
		return
	}
	e.mu.Lock()
	was := e.desk.problem
	if e.desk.problem = err; err != nil {
		e.failUnleased(err)
	}
	e.mu.Unlock()
	if err != nil && was == nil {
		e.cfg.Logger.Warn("persistent flows wait for the database", "error", err)
	} else if err == nil && was != nil {
		e.cfg.Logger.Info("persistent flows go on")
	}
}

func (e *Engine) failUnleased(err error) {
	d := &e.desk
	for range d.results.Len() {
		if r := d.results.Pop(); r.job != nil && r.job.isRow() {
			d.results.Push(r)
		} else {
			d.bytes -= r.bytes
			e.fail(r, err)
		}
	}
	d.relief.Broadcast()
}

// claiming returns the stages that take rows now.
func (e *Engine) claiming() (stages []*stage) {
	for _, s := range e.stages {
		if e.serves(s.endpoint) && !s.endpoint.Topic {
			stages = append(stages, s)
		}
	}
	return stages
}

// survey finds out which queues have something, and when the next will.
func (e *Engine) survey(store *sqlqueue.Store) error {
	d := &e.desk
	e.mu.Lock()
	stages, sweep := e.claiming(), sweepEvery
	queues := make([]string, len(stages))
	for i, s := range stages {
		queues[i], sweep = queueOf(s.name), min(sweep, s.endpoint.settings.Lease)
	}
	d.surveyed = time.Now()
	d.surveyAt = d.surveyed.Add(sweep)
	e.mu.Unlock()

	slices.Sort(queues)
	found, err := store.Survey(e.ctx, queues)
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil {
		d.surveyIn(0)
		return err
	}
	for _, s := range stages {
		o := found[queueOf(s.name)]
		if o.Ready {
			e.stock(s, ordinary)
			e.stock(s, classOf(o.Urgent))
		}
		if o.Timed && o.Wait == 0 {
			d.overdue[s] = struct{}{}
		} else if o.Timed {
			d.surveyIn(o.Wait)
		}
	}
	return nil
}

// stock notes that a stage's queue has a row.
func (e *Engine) stock(s *stage, c class) {
	s.stocked[c] = true
	e.desk.want(s)
}
