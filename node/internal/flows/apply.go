package flows

import (
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

// apply acts on the clerk's transaction.
func (e *Engine) apply(b *batch, err error) {
	d := &e.desk
	for _, r := range b.results {
		d.bytes -= r.bytes
	}
	d.relief.Broadcast()
	if err != nil {
		e.unkeep(b)
		e.undo(b, err)
		return
	}
	if d.swept = true; len(b.gone)+len(b.overdue) > 0 || b.sweep != "" {
		d.surveyIn(0)
	}
	for _, r := range b.renewals {
		if r.job.renewAt = b.began.Add(r.lease / 3); !r.held {
			r.job.lose()
		}
	}
	if j := b.accused; j != nil {
		if j.crashes++; b.acquitted {
			j.lose()
		}
		e.hand(j)
	}
	for i := range b.claims {
		e.applyClaim(b, &b.claims[i])
	}
	e.applyResults(b)
}

func (j *job) lose() {
	if j.lost = true; j.cancel != nil {
		j.cancel()
	}
}

// undo prepares to try again. Should the transaction have committed after all, the
// leases keep its results from counting twice, and those that it took run out.
func (e *Engine) undo(b *batch, err error) {
	d := &e.desk
	d.gone = append(d.gone, b.gone...)
	d.surveyIn(0)
	if b.accused != nil {
		d.suspects.Push(b.accused)
		d.accused = nil
	}
	for _, r := range b.results {
		if r.job != nil && r.job.isRow() {
			r.doubted = true
			d.add(r)
		} else {
			e.fail(r, err)
		}
	}
}

func (e *Engine) applyClaim(b *batch, c *claim) {
	for _, m := range c.got {
		e.receive(b, &job{
			stage: c.stage, class: classOf(m.Priority > 0), trace: m.Tag, body: m.Body,
			lease: m.Lease, failures: m.Failures, crashes: m.Crashes, redriven: m.Redrives > 0,
		})
	}
	if len(c.got) == c.Limit {
		last := classOf(c.got[len(c.got)-1].Priority > 0)
		e.stock(c.stage, last)
		c.stage.stocked[ordinary] = c.stage.stocked[ordinary] || c.was[ordinary]
	}
}

// receive takes in a row that this node has been given the lease of.
func (e *Engine) receive(b *batch, j *job) {
	d := &e.desk
	if len(d.leased) == 0 {
		d.tendAt = b.began.Add(tendEvery)
		d.wake()
	}
	j.renewAt, d.leased[j] = b.began.Add(j.stage.endpoint.settings.Lease/3), struct{}{}
	if j.crashes >= sqlqueue.Suspect {
		d.suspects.Push(j)
	} else {
		e.hand(j)
	}
}

// hand gives a row to its stage's workers. A suspect goes first, since it has been accused.
func (e *Engine) hand(j *job) {
	s := j.stage
	waiting := &s.claimed[j.class]
	j.since = time.Now()
	s.rows[j.class]++
	if waiting.Push(j); j == e.desk.accused {
		for i := waiting.Len() - 1; i > 0; i-- {
			*waiting.At(i), *waiting.At(i - 1) = *waiting.At(i - 1), j
		}
	}
	if !e.serves(s.endpoint) {
		e.giveBack(s, j.since)
	}
	e.dispatch(s)
}

// applyResults acts on those that have been committed, by the clerk or with a stage's own statements.
func (e *Engine) applyResults(b *batch) {
	e.unkeep(b)
	var repeated map[*result]bool
	for _, p := range b.puts {
		switch c := p.class(); {
		case p.lease.ID == 0:
			if repeated == nil {
				repeated = map[*result]bool{}
			}
			repeated[p.result] = true
		case p.kept == nil:
			e.announce(p.endpoint, wake{p.stage, c, p.Delay > 0}, p.Delay, b.lent)
		default:
			j := &job{stage: p.kept, class: c, trace: p.Envelope.GetTrace(), lease: p.lease}
			if len(p.body) <= maxInHand {
				j.envelope = p.Envelope
			}
			e.receive(b, j)
		}
	}
	for _, c := range b.completed {
		e.announce(c.endpoint, c.wake, 0, true)
	}
	for _, r := range b.results {
		switch j := r.job; {
		case b.late[r]:
			e.settleLate(r)
			continue
		case repeated[r] && r.done != nil && len(r.rows) == 1 && len(r.after) == 0:
			r.done(flow.ErrRepeated)
			continue
		case j != nil && j.isRow() && (r.fate == retried || r.fate == untried):
			e.announce(j.stage.endpoint.Name, wake{j.stage.name, j.class, r.delay > 0}, r.delay, true)
		}
		e.settle(r)
	}
}
