package database

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

const (
	maxRows = 64 // that a transaction stores, and that it fetches
	// The wait between two looks at the queue grows by half, from the first of these to the last.
	firstPoll, lastPoll = 500 * time.Microsecond, 250 * time.Millisecond
	// The wait after a failure doubles likewise.
	firstRetry, lastRetry = 50 * time.Millisecond, 2 * time.Second
	// maxStoring is how long working out a row's time to live may precede storing it.
	maxStoring = 5 * time.Second
)

// A pump is the one goroutine that moves an exchange's rows, so they keep their order
// and share transactions.
type pump struct {
	*exchange
	recovered func()

	db       *sqldb.DB
	queues   *sqlqueue.Store
	unstored []outgoing
	tidied   time.Time
	warned   time.Time
	owesNews bool // of the recovery, having warned of the failure
}

func (p *pump) run(ctx context.Context) {
	defer p.leave()
	poll, retry := firstPoll, firstRetry
	for first := true; ; first = false {
		busy, err := p.round(ctx)
		if ctx.Err() != nil {
			return
		}
		if p.note(err); first {
			close(p.tried)
		}
		switch {
		case err != nil:
			pause(ctx, retry, nil)
			retry = min(2*retry, lastRetry)
		case busy:
			poll, retry = firstPoll, firstRetry
		default:
			pause(ctx, poll, p.work)
			poll, retry = min(poll+poll/2, lastPoll), firstRetry
		}
	}
}

func pause(ctx context.Context, d time.Duration, early <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
}

// round stores and fetches what there is. If there is nothing, it has only read.
func (p *pump) round(ctx context.Context) (busy bool, err error) {
	if p.db == nil {
		if p.db, err = sqldb.Open(ctx, p.source, sqldb.Options{Keyed: true}); err != nil {
			return false, err
		}
		p.queues = sqlqueue.New(p.db)
		p.store.Store(p.queues)
	}
	// After a failure, only a write shows that the database is back.
	if p.problem() != nil || time.Since(p.tidied) > tidyEvery {
		if err := p.tidy(ctx); err != nil {
			return false, err
		}
	}
	wait, ever, err := p.queues.Next(ctx, p.self.queue())
	if err != nil {
		return false, err
	}
	fetch := ever && wait == 0
	if p.gather(); !fetch && len(p.unstored) == 0 {
		return false, nil
	}
	var fetched []sqlqueue.Message
	began := time.Now()
	err = p.db.Write(ctx, func(tx *sqldb.Tx) (err error) {
		if err = p.put(tx); err == nil && fetch {
			fetched, err = p.fetch(tx)
		}
		return err
	})
	// A commit that seems to fail may have happened. So what it read is delivered
	// and what it wrote is written again, and connections drop what they get twice.
	if err == nil {
		p.unstored = nil
	}
	for _, row := range fetched {
		if err := p.deliver(row, began); err != nil {
			p.warn("dropped a row of the database link", err)
		}
	}
	return true, err
}

// gather adds to the unstored segments, and ends the connections of those that are too old.
func (p *pump) gather() {
	p.unstored = slices.DeleteFunc(append(p.unstored, p.collect(maxRows-len(p.unstored))...), func(o outgoing) bool {
		stale := time.Now().After(o.expires)
		if stale {
			o.source.change(func() { o.source.end(errStale) })
		}
		return stale
	})
}

func (p *pump) put(tx *sqldb.Tx) error {
	now := time.Now()
	items := make([]sqlqueue.Item, len(p.unstored))
	for i, o := range p.unstored {
		items[i] = sqlqueue.Item{Queue: o.source.peer.queue(), Body: o.encode(), TTL: max(1, o.expires.Sub(now))}
	}
	_, err := p.queues.Put(tx, items...)
	if err == nil && time.Since(now) > maxStoring {
		return errors.New("storing rows took too long")
	}
	return err
}

func (p *pump) fetch(tx *sqldb.Tx) ([]sqlqueue.Message, error) {
	rows, err := p.queues.Claim(tx, sqlqueue.Claim{Queue: p.self.queue(), Owner: p.self.queue(), Limit: maxRows, Lease: maxAge})
	if err != nil {
		return nil, err
	}
	leases := make([]sqlqueue.Lease, len(rows))
	for i, row := range rows {
		leases[i] = row.Lease
	}
	_, err = p.queues.Finish(tx, leases...)
	return rows, err
}
