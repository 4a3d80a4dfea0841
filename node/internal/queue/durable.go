package queue

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/queuepb"
)

const (
	leaseTime   = 15 * time.Second
	extendEvery = int64(leaseTime / 3)
	// maxPuts and putBytes bound the letters that are held for a commit, and maxClaim
	// and claimBytes the rows of a claim.
	maxPuts, putBytes    = 4096, 8 << 20
	maxClaim, claimBytes = 4096, 32 << 20
)

// durable is the store of a queue whose work is rows of the database. It has in
// memory only what is on its way in, and what it has claimed for consumers with credit.
// One batch at a time runs in the background.
type durable struct {
	q        *Queue
	claimed  heap
	pending  writes
	commands []command
	running  *batch
	ctx      context.Context
	cancel   context.CancelFunc

	database  uint64
	recovered bool
	counted   bool
	tally     tally // at the last count
	stored    load  // the rows that are not dead
	unstored  load  // the puts
	largest   int64
	deeper    bool // the table has ready rows
	// It is wary while claims find rows that a crash left. It then takes one for each
	// consumer, so that one which causes crashes does not use up the others' attempts.
	wary bool

	problem  error
	failures int
	// When it next has a reason to do each.
	claimAt, extendAt, countAt, pollAt, retryAt int64
	// The soonest that it may count again, and do so for a command.
	countFrom, commandFrom int64
}

func newDurable(q *Queue) *durable {
	d := &durable{q: q, wary: true}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

func (d *durable) ready() *heap    { return &d.claimed }
func (d *durable) deep() bool      { return d.deeper }
func (d *durable) take(it *item)   { d.claimed.remove(it) }
func (d *durable) finish(it *item) { d.change(queuepb.Stage_FINISHED, it) }

func (d *durable) held() load {
	return load{d.stored.messages + d.unstored.messages, d.stored.bytes + d.unstored.bytes}
}

// open keeps the puts small enough to move with the queue.
func (d *durable) open() (bool, error) {
	return d.counted && d.unstored.messages < maxPuts && d.unstored.bytes < min(putBytes, d.q.limit/4), d.q.env.refusal()
}

func (d *durable) add(it *item) {
	it.size = int64(proto.Size(saveLetter(it.letter))) + overhead
	d.hold(put{d.q.post.Hold(), it})
}

func (d *durable) hold(p put) {
	d.unstored.add(p.item)
	d.largest = max(d.largest, p.item.size)
	d.pending.puts = append(d.pending.puts, p)
}

func (d *durable) change(stage queuepb.Stage, it *item) {
	d.pending.changes = append(d.pending.changes, change{stage, it})
}

func (d *durable) giveBack(it *item) {
	if it.missing > 0 {
		d.change(queuepb.Stage_READY, it)
	} else {
		d.claimed.push(it.rank(), it)
	}
}

func (d *durable) retry(it *item, cause string) {
	it.cause = cause
	d.change(queuepb.Stage_DELAYED, it)
}

func (d *durable) bury(it *item, cause string) {
	it.cause = cause
	d.change(queuepb.Stage_DEAD, it)
}

// unclaim gives back the rows that no consumer has taken.
func (d *durable) unclaim() {
	for it := d.claimed.first(); it != nil; it = d.claimed.first() {
		d.take(it)
		d.change(queuepb.Stage_READY, it)
	}
}

// wanted is how many rows to claim: no more than consumers can take now, so that
// work with a higher priority passes all the rest.
func (d *durable) wanted() int {
	credit, idle := d.q.crew.demand()
	if d.wary {
		credit = idle
	}
	// Each has its payload in memory, and its header in the queue's state.
	most := int(min(claimBytes/max(1, d.largest), d.q.limit/8/overhead)) - d.q.crew.flying
	return max(0, min(credit, maxClaim, max(most, idle))-d.claimed.len())
}
