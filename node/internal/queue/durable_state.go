package queue

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/queuepb"
)

// lastWait is how long a move or a stop waits for a batch.
const lastWait = 2 * time.Second

// await reports whether no batch is running any more.
func (d *durable) await() bool {
	if d.running == nil {
		return true
	}
	limit := time.NewTimer(lastWait)
	defer limit.Stop()
	select {
	case <-d.running.done:
		d.absorb()
		return true
	case <-limit.C:
		return false
	}
}

// save leaves out the payloads that are in the database. The leases move with the
// queue. Should a batch outlast the wait, its writes are made again, and what it
// may have claimed is free once those leases have run out.
func (d *durable) save(s *queuepb.State) {
	var owed writes
	if !d.await() {
		owed = d.running.writes
	}
	now := d.q.now
	s.Database, s.Recovered = d.database, d.recovered
	for _, p := range slices.Concat(owed.puts, d.pending.puts) {
		s.Puts = append(s.Puts, &queuepb.Put{Sender: p.ticket.Sender, Number: p.ticket.Number, Item: p.item.save(queuepb.Stage_READY, now)})
	}
	for _, c := range slices.Concat(owed.changes, d.pending.changes) {
		s.Items = append(s.Items, hollow(c.item.save(c.stage, now)))
	}
	for _, e := range d.claimed.entries {
		s.Items = append(s.Items, hollow(e.item.save(queuepb.Stage_READY, now)))
	}
	for _, c := range s.GetConsumers() {
		for _, f := range c.GetFlights() {
			if f.GetItem() != nil {
				hollow(f.GetItem()).Cause = ""
			}
		}
	}
}

func hollow(it *queuepb.Item) *queuepb.Item {
	it.Letter.Data, it.Letter.Attributes, it.Size = nil, nil, max(1, it.GetSize())
	return it
}

func (d *durable) restore(s *queuepb.State) error {
	if err := d.q.env.refusal(); err != nil {
		return err
	}
	d.database, d.recovered = s.GetDatabase(), s.GetRecovered()
	for _, p := range s.GetPuts() {
		d.hold(put{hosting.Ticket{Sender: p.GetSender(), Number: p.GetNumber()}, restoreItem(p.GetItem(), d.q.now)})
	}
	for _, it := range s.GetItems() {
		d.change(it.GetStage(), restoreItem(it, d.q.now))
	}
	return nil
}

// stop makes a last batch. The rows stay, for the next queue of this name.
func (d *durable) stop() {
	if d.await() && d.problem == nil {
		d.unclaim()
		d.start(false)
		d.await()
	}
	if d.stored.messages+d.tally[len(d.tally)-1].Messages > 0 {
		d.q.post.Logger().Info("a durable queue has stopped; its work stays in the database for the next of its name", "unfinished", d.stored.messages)
	}
}

func (d *durable) release() {
	d.cancel()
	if b := d.running; b != nil {
		<-b.done
		for _, c := range b.commands {
			d.answer(c, b.err)
		}
	}
	for _, c := range d.commands {
		c.answer(nil, fault.Elsewhere.New("the queue is no longer here"))
	}
}
