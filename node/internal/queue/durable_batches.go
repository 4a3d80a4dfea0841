package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/backoff"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/queuepb"
)

const (
	// pollEvery is how often a queue with work looks for what has expired, and one
	// with none for what a second copy of it has put.
	pollEvery, idlePollEvery = int64(time.Second), int64(5 * time.Second)
	// Counting reads every row, so it is given a bounded share of the time.
	countEvery, countGap, countShare = 30 * time.Second, 100 * time.Millisecond, 20
	commandShare                     = 4
	// After a failure it waits for a time that doubles between these.
	firstPause, lastPause = 40 * time.Millisecond, 2 * time.Second
)

func (d *durable) prepare() bool {
	if d.running != nil {
		select {
		case <-d.running.done:
			d.absorb()
		default:
		}
	}
	return false
}

// proceed starts a batch, if there is a reason to.
func (d *durable) proceed() int64 {
	q := d.q
	if d.running != nil {
		return never
	}
	at := min(d.pollAt, d.countAt)
	if q.crew.flying+d.claimed.len() > 0 {
		at = min(at, d.extendAt)
	} else {
		d.extendAt = q.now + extendEvery
	}
	if len(d.commands) > 0 {
		at = min(at, d.commandFrom)
	}
	if len(d.pending.puts)+len(d.pending.changes) > 0 {
		at = 0
	} else if d.claimAt < at && d.wanted() > 0 {
		at = d.claimAt
	}
	if at = max(at, d.retryAt); at > q.now {
		return at
	}
	d.start(true)
	return never
}

func (d *durable) start(claims bool) {
	q := d.q
	b := &batch{
		name: tableName(q.post.Name()), settings: q.settings, database: d.database, recovers: !d.recovered,
		done: make(chan struct{}),
	}
	if q.now >= d.commandFrom {
		b.commands, d.commands = d.commands, nil
	}
	b.counts = len(b.commands) > 0 || q.now >= d.countAt
	if q.now >= d.extendAt {
		d.unclaim()
		q.crew.each(func(it *item) { b.extend = append(b.extend, it.lease()) })
		d.extendAt = q.now + extendEvery
	}
	if slices.ContainsFunc(b.commands, func(c command) bool { return c.request.GetVerb() != queuepb.Request_STATUS }) {
		d.unclaim() // so that the command sees all that waits
	}
	if claims && d.counted {
		b.claim = d.wanted()
	}
	b.writes, d.pending, d.running = d.pending, writes{}, b
	ctx, env, wake := d.ctx, q.env, q.post.Wake
	go func() {
		defer wake()
		defer close(b.done)
		b.err = b.run(ctx, env)
	}()
}

// absorb takes in the batch that has ended.
func (d *durable) absorb() {
	q, b := d.q, d.running
	if d.running, d.database = nil, b.database; b.committed {
		d.committed(b)
	} else {
		d.pending = writes{append(b.puts, d.pending.puts...), append(b.changes, d.pending.changes...)}
	}
	if b.tally != nil {
		d.tally, d.stored, d.counted, d.largest = *b.tally, loadOf(b.tally[:sqlqueue.Dead]...), true, 0
		for _, c := range b.tally {
			d.largest = max(d.largest, c.Largest)
		}
		for _, p := range d.pending.puts {
			d.largest = max(d.largest, p.item.size)
		}
		d.countFrom, d.commandFrom = q.now+int64(max(countGap, countShare*b.took)), q.now+int64(commandShare*b.took)
		d.countAt = max(d.countFrom, q.now+int64(countEvery))
	}
	if b.surprised || b.err != nil {
		d.countAt = d.countFrom
	}
	for _, it := range b.evicted {
		q.evict(it)
	}
	for _, c := range b.commands {
		d.answer(c, b.err)
	}
	if b.committed {
		d.accept(b.claimed)
	}
	d.schedule(b)
}

func (d *durable) committed(b *batch) {
	d.recovered = true
	for i, p := range b.puts {
		d.q.post.Settle(p.ticket, nil)
		if d.unstored.remove(p.item); b.added[i] {
			d.stored.add(p.item)
		}
	}
	for _, c := range b.changes {
		if c.stage == queuepb.Stage_FINISHED || c.stage == queuepb.Stage_DEAD {
			d.stored.remove(c.item)
		}
	}
}

func (d *durable) accept(claimed []sqlqueue.Message) {
	d.wary = d.wary && len(claimed) == 0
	for _, m := range claimed {
		it, err := itemOf(m, d.q.now)
		it.failures-- // the claim has counted the attempt that is to come
		switch d.wary = d.wary || it.suspect; {
		case err != nil:
			d.bury(it, causeOf(fmt.Errorf("its row cannot be read: %w", err)))
		case int(it.failures) >= d.q.settings.Attempts:
			d.q.kill(it, errors.New(it.cause))
		default:
			d.giveBack(it)
		}
	}
}

func (d *durable) schedule(b *batch) {
	q := d.q
	switch {
	case b.err != nil && d.problem == nil:
		q.post.Logger().Warn("a durable queue cannot use its database, and waits", "error", b.err)
	case b.err == nil && d.problem != nil:
		q.post.Logger().Info("a durable queue can use its database again")
	}
	if d.problem = b.err; b.err != nil {
		d.failures++
		d.retryAt, d.extendAt, d.pollAt = q.now+int64(backoff.After(d.failures, firstPause, lastPause)), 0, 0
		return
	}
	if d.failures, d.pollAt = 0, q.now+pollEvery; d.stored.messages <= 0 {
		d.pollAt = q.now + idlePollEvery
	}
	switch d.deeper, d.claimAt = b.next == 0, q.now+int64(b.next); {
	case b.next < 0:
		d.claimAt = never
	case b.claim > 0 && len(b.claimed) == 0: // another transaction may hold the rows
		d.claimAt += int64(time.Millisecond)
	}
}
