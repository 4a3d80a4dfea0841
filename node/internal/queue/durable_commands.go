package queue

import (
	"context"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/queuepb"
)

// maxCommands is how many may wait for the database.
const maxCommands = 64

func (d *durable) command(r *queuepb.Request, answer func(*queuepb.Answer, error)) {
	switch c := (command{request: r, answer: answer}); {
	case d.problem != nil:
		d.answer(c, d.problem)
	case len(d.commands) >= maxCommands:
		d.answer(c, fault.Full.New("%d commands wait for the database", maxCommands))
	default:
		d.commands = append(d.commands, c)
	}
}

// answer gives a status even if the database did not answer: the last that was known.
func (d *durable) answer(c command, err error) {
	switch {
	case c.request.GetVerb() == queuepb.Request_STATUS:
		c.answer(&queuepb.Answer{Status: d.status(err)}, nil)
	case c.result != nil:
		c.answer(c.result, nil)
	default:
		c.answer(nil, fault.Unreachable.New("the queue cannot use its database: %v", err))
	}
}

func (d *durable) status(problem error) *queuepb.Status {
	t, here := &d.tally, int64(d.claimed.len())
	s := &queuepb.Status{
		Ready: t[sqlqueue.Ready].Messages + here, Delayed: t[sqlqueue.Delayed].Messages, InFlight: max(0, t[sqlqueue.Leased].Messages-here),
		Dead: t[sqlqueue.Dead].Messages, Bytes: d.stored.bytes,
		Oldest: int64(max(t[sqlqueue.Ready].Oldest, t[sqlqueue.Delayed].Oldest, t[sqlqueue.Leased].Oldest)),
	}
	if problem != nil {
		s.Problem = causeOf(problem)
	}
	return s
}

// inspect counts the rows, carries out the commands, and keeps the dead within their limits.
func (b *batch) inspect(ctx context.Context, t table) (err error) {
	var counts tally
	count := func() (err error) {
		began := time.Now()
		counts, err = t.rows.Tally(ctx, t.name)
		b.took = time.Since(began)
		return err
	}
	err = count()
	for i := 0; i < len(b.commands) && err == nil; i++ {
		switch c := &b.commands[i]; c.request.GetVerb() {
		case queuepb.Request_BROWSE:
			c.result, err = t.browse(ctx, c.request, counts, time.Now().UnixNano())
		case queuepb.Request_PURGE, queuepb.Request_REDRIVE:
			if c.result, err = t.change(ctx, c.request, b.room(counts)); err == nil {
				err = count()
			}
		}
	}
	if err != nil {
		return err
	}
	over := func(l load) bool { return l.exceeds(b.settings.DeadMessages, b.settings.DeadBytes) }
	b.evicted, err = t.trim(ctx, counts[sqlqueue.Dead], over, time.Now().UnixNano())
	for _, it := range b.evicted {
		counts[sqlqueue.Dead].Messages--
		counts[sqlqueue.Dead].Bytes -= it.size - overhead
	}
	b.tally, b.surprised = &counts, len(b.evicted) > 0
	return err
}

// room is how many dead rows of the usual size the queue can take back.
func (b *batch) room(counts tally) int64 {
	live, dead := loadOf(counts[:sqlqueue.Dead]...), loadOf(counts[sqlqueue.Dead])
	usual := max(1, dead.bytes/max(1, dead.messages))
	return max(0, min(int64(b.settings.Messages)-live.messages, (int64(b.settings.Bytes)-live.bytes)/usual))
}
