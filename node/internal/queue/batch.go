package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/queuepb"
)

// writes is what a durable queue owes its table. Making them twice is harmless,
// since puts have keys and changes have leases.
type writes struct {
	puts    []put
	changes []change
}

type put struct {
	ticket hosting.Ticket
	item   *item
}

// change says what a claimed row is to become.
type change struct {
	stage queuepb.Stage
	item  *item
}

type command struct {
	request *queuepb.Request
	answer  func(*queuepb.Answer, error)
	result  *queuepb.Answer
}

// batch is one transaction, and the reading that follows. It belongs to its own
// goroutine until done is closed.
type batch struct {
	writes
	name     string
	settings queue.Settings
	database uint64 // the one that it must be, or 0
	recovers bool
	extend   []sqlqueue.Lease
	claim    int
	commands []command
	counts   bool
	done     chan struct{}

	committed bool
	added     []bool
	claimed   []sqlqueue.Message
	surprised bool // rows have changed in ways that only a count shows
	tally     *tally
	took      time.Duration // to count
	evicted   []*item
	next      time.Duration // until a claim has something to do, or -1
	err       error
}

func (it *item) lease() sqlqueue.Lease { return sqlqueue.LeaseOf(it.id, it.turn) }

func (b *batch) run(ctx context.Context, env *Env) error {
	t, err := env.open(ctx, b.name)
	if err != nil {
		return err
	}
	if b.database != 0 && b.database != t.db.ID() {
		return fmt.Errorf("its work is in another database than this node's, %s; move the queue back", env.Database.Source)
	}
	b.database = t.db.ID()
	rows, err := b.rows(time.Now().UnixNano())
	if err == nil {
		err = t.db.Write(ctx, func(tx *sqldb.Tx) error { return b.write(t, tx, rows) })
	}
	if b.committed = err == nil; b.committed && b.counts {
		err = b.inspect(ctx, t)
	}
	if err != nil {
		return err
	}
	wait, ever, err := t.rows.Next(ctx, t.name)
	if b.next = wait; !ever {
		b.next = -1
	}
	return err
}

func (b *batch) rows(now int64) ([]sqlqueue.Item, error) {
	rows := make([]sqlqueue.Item, len(b.puts))
	for i, p := range b.puts {
		body, err := proto.Marshal(saveLetter(p.item.letter))
		if err != nil {
			return nil, err
		}
		rows[i] = sqlqueue.Item{
			Queue: b.name, Body: body, Priority: p.item.priority, Delay: time.Duration(max(0, p.item.due-now)),
			Key: fmt.Sprintf("%x.%016x", p.ticket.Sender, p.ticket.Number),
		}
		if deadline := p.item.letter.Deadline; deadline != 0 {
			rows[i].TTL = time.Duration(max(1, deadline-now))
		}
	}
	return rows, nil
}

// write extends leases before anything can find that they have run out.
func (b *batch) write(t table, tx *sqldb.Tx, rows []sqlqueue.Item) (err error) {
	if b.recovers {
		if _, err := t.rows.Recover(tx, t.name); err != nil {
			return err
		}
	}
	if _, err := t.rows.Extend(tx, leaseTime, b.extend...); err != nil {
		return err
	}
	if err := b.settle(t, tx); err != nil {
		return err
	}
	if b.added, err = t.rows.Put(tx, rows...); err != nil {
		return err
	}
	advanced, err := t.rows.Advance(tx, t.name)
	if b.surprised = b.surprised || advanced > 0; err == nil && b.claim > 0 {
		b.claimed, err = t.rows.Claim(tx, sqlqueue.Claim{Queue: t.name, Owner: t.name, Limit: b.claim, Lease: leaseTime})
	}
	return err
}

func (b *batch) settle(t table, tx *sqldb.Tx) (err error) {
	note := func(held []bool, failure error) {
		b.surprised, err = b.surprised || slices.Contains(held, false), failure
	}
	var finished, untried []sqlqueue.Lease
	for _, c := range b.changes {
		switch it := c.item; c.stage {
		case queuepb.Stage_FINISHED:
			finished = append(finished, it.lease())
		case queuepb.Stage_DELAYED:
			note(t.rows.Retry(tx, time.Until(time.Unix(0, it.due)), it.cause, it.lease()))
		case queuepb.Stage_DEAD:
			b.surprised = true
			note(t.rows.Bury(tx, it.cause, it.lease()))
		default:
			untried = append(untried, it.lease())
		}
		if err != nil {
			return err
		}
	}
	if note(t.rows.Finish(tx, finished...)); err == nil {
		note(t.rows.Unclaim(tx, untried...))
	}
	return err
}
