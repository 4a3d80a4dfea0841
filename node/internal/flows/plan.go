package flows

import (
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/sqlqueue"
)

const (
	// A batch takes no more results once it has so many, or so many bytes.
	maxResults, maxBatchBytes = 4096, 32 << 20
	// maxCrashes is how many nodes may end with a message before it is dead. The
	// first two have it among others, and the rest run it apart from other suspects.
	maxCrashes = sqlqueue.Suspect + 2
)

// plan returns the next transaction, or nil if none is needed. It keeps room in the
// stages for the rows that it will bring.
func (e *Engine) plan(now time.Time) *batch {
	d := &e.desk
	b := &batch{owner: e.owner, gone: d.gone, began: now}
	if d.gone = nil; !d.swept {
		b.sweep = runsOf(e.cfg.Node)
	}
	if len(d.leased) > 0 && !now.Before(d.tendAt) {
		e.tend(b)
	}
	if d.accused == nil && d.suspects.Len() > 0 {
		d.accused = d.suspects.Pop()
		b.accused = d.accused
	}
	for size := 0; d.results.Len() > 0 && len(b.results) < maxResults && size < maxBatchBytes; {
		r := d.results.Pop()
		if err := e.checkServers(r); err != nil {
			d.bytes -= r.bytes
			d.relief.Broadcast()
			e.fail(r, err)
			continue
		}
		b.results, size = append(b.results, r), size+r.bytes
	}
	for s := range d.overdue {
		b.overdue = append(b.overdue, s)
		e.stock(s, ordinary)
		e.stock(s, interactive)
	}
	clear(d.overdue)
	e.planRows(b)
	e.planClaims(b)
	if len(b.results)+len(b.claims)+len(b.overdue)+len(b.renewals)+len(b.gone) == 0 && b.sweep == "" && b.accused == nil {
		return nil
	}
	return b
}

// tend renews the leases that are a third gone, and gives back what has waited too long.
func (e *Engine) tend(b *batch) {
	d := &e.desk
	d.tendAt = b.began.Add(tendEvery)
	for _, s := range e.stages {
		if e.giveBack(s, b.began.Add(-staleAfter)) {
			s.pace = max(s.pace, time.Duration(s.endpoint.settings.Workers)*staleAfter)
		}
	}
	for j := range d.leased {
		if !j.lost && !b.began.Before(j.renewAt) {
			b.renewals = append(b.renewals, renewal{job: j, lease: j.stage.endpoint.settings.Lease})
		}
	}
}

// planRows keeps for this node the new rows that it has room for, and lets the batch claim the others.
func (e *Engine) planRows(b *batch) {
	b.list()
	for i := range b.puts {
		if s := e.keep(&b.puts[i]); s != nil {
			e.stock(s, b.puts[i].class())
		}
	}
}

// keep makes room for a new row, unless older ones wait. If it cannot, it returns the
// stage that could claim the row later, or nil.
func (e *Engine) keep(p *put) (busy *stage) {
	s, c := e.stages[p.stage], p.class()
	if s == nil || !e.serves(s.endpoint) || s.endpoint.Topic || p.Delay > 0 {
		return nil
	}
	if s.stocked[c] || s.stocked[interactive] || s.room(c) <= 0 {
		return s
	}
	s.rows[c]++
	p.kept, p.term = s, s.endpoint.settings.Lease
	return nil
}

// unkeep frees the room that was kept for a batch, once its outcome is known.
func (e *Engine) unkeep(b *batch) {
	for _, p := range b.puts {
		if s := p.kept; s != nil {
			if s.rows[p.class()]--; s.stocked != [2]bool{} {
				e.desk.want(s)
			}
		}
	}
}

func (e *Engine) planClaims(b *batch) {
	for s := range e.desk.hungry {
		c := classOf(!s.stocked[ordinary] || s.room(ordinary) <= 0)
		if limit := min(s.room(c), sqlqueue.MaxBatch); limit > 0 && s.stocked[c] && e.serves(s.endpoint) {
			b.claims = append(b.claims, claim{stage: s, was: s.stocked, Claim: sqlqueue.Claim{
				Queue: queueOf(s.name), Owner: e.owner, Limit: limit, Lease: s.endpoint.settings.Lease, Urgent: c == interactive, MaxBody: maxInHand,
			}})
			// Cleared now, so that a wake-up during the transaction is not lost.
			s.stocked[c], s.stocked[interactive] = false, false
		}
	}
	clear(e.desk.hungry)
	slices.SortFunc(b.claims, func(x, y claim) int { return strings.Compare(x.Queue, y.Queue) })
}
