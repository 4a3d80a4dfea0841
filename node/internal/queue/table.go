package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/queuepb"
)

// chunk is how many rows one transaction of a command changes.
const chunk = 1000

// table is one SQL queue whose bodies are letters. It needs no agent to browse,
// purge and redrive it.
type table struct {
	db   *sqldb.DB
	rows *sqlqueue.Store
	name string
}

// tally is a table's rows, by state.
type tally = [sqlqueue.Dead + 1]sqlqueue.Count

// tableName returns the SQL queue of an agent, which is also the owner of its leases.
func tableName(agent string) string {
	if name := "queue/" + agent; len(name) <= sqlqueue.MaxName {
		return name
	}
	return fmt.Sprintf("queue#%x", sha256.Sum256([]byte(agent)))
}

func loadOf(counts ...sqlqueue.Count) (l load) {
	for _, c := range counts {
		l.messages, l.bytes = l.messages+c.Messages, l.bytes+c.Bytes+c.Messages*overhead
	}
	return l
}

// itemOf returns an item even with an error, so that its row can be buried.
func itemOf(m sqlqueue.Message, now int64) (*item, error) {
	body := new(queuepb.Letter)
	err := proto.Unmarshal(m.Body, body)
	if err == nil && body.GetVersion() > version {
		err = fmt.Errorf("it has version %d, and this build reads up to %d", body.GetVersion(), version)
	}
	it := &item{
		letter: restoreLetter(body), id: m.ID, turn: m.Turn(), created: now - int64(m.Age), size: int64(len(m.Body)) + overhead,
		cause: m.Cause, failures: int32(m.Attempts), priority: m.Priority, suspect: m.Cause == sqlqueue.CauseOrphaned,
	}
	if m.Delay > 0 {
		it.due = now + int64(m.Delay)
	}
	// The row has the time to live, which a redrive takes away.
	if it.letter.Deadline = 0; m.TTL != 0 {
		it.letter.Deadline = now + int64(m.TTL)
	}
	if m.Redrives > 0 { // its request failed when it died
		it.letter.Request = 0
	}
	return it, err
}

func statesOf(r *queuepb.Request) []sqlqueue.State {
	if r.GetDead() {
		return []sqlqueue.State{sqlqueue.Dead}
	}
	return []sqlqueue.State{sqlqueue.Ready, sqlqueue.Delayed}
}

// fitting returns how many rows to read at once, so that they stay within bytes.
func fitting(bytes, largest int64) int { return int(min(max(bytes/max(largest, 1), 1), chunk)) }

func (t table) browse(ctx context.Context, r *queuepb.Request, counts tally, now int64) (*queuepb.Answer, error) {
	p, skip := page{Answer: new(queuepb.Answer), limit: r.GetLimit()}, r.GetSkip()
	for _, state := range statesOf(r) {
		which := sqlqueue.Selection{Queue: t.name, State: state, ID: r.GetId(), Skip: int(skip), Limit: fitting(claimBytes, counts[state].Largest)}
		for full := true; full; which.Skip += which.Limit {
			rows, err := t.rows.Browse(ctx, which)
			if err != nil {
				return nil, err
			}
			for _, m := range rows {
				it, _ := itemOf(m, now) // one that cannot be read is listed all the same
				if !p.add(it.save(it.stage(r.GetDead()), now)) {
					return p.Answer, nil
				}
			}
			full = len(rows) == which.Limit
		}
		if r.GetId() == 0 {
			skip = max(0, skip-counts[state].Messages)
		}
	}
	return p.Answer, nil
}

// change purges, or redrives as many rows as there is room for.
func (t table) change(ctx context.Context, r *queuepb.Request, room int64) (*queuepb.Answer, error) {
	a, wanted := new(queuepb.Answer), cmp.Or(r.GetLimit(), never)
	apply, most := t.rows.Purge, wanted
	if r.GetVerb() == queuepb.Request_REDRIVE {
		apply, most = t.rows.Redrive, min(wanted, room)
	}
	which := sqlqueue.Selection{Queue: t.name, ID: r.GetId()}
	for _, which.State = range statesOf(r) {
		for n := int64(chunk); n == chunk && a.GetCount() < most; a.Count += n {
			which.Limit = int(min(chunk, most-a.GetCount()))
			if err := t.db.Write(ctx, func(tx *sqldb.Tx) (err error) { n, err = apply(tx, which); return err }); err != nil {
				return nil, fmt.Errorf("after %d messages: %w", a.GetCount(), err)
			}
		}
	}
	if which.Limit = 1; a.GetCount() < most || most == wanted {
		return a, nil
	}
	left, err := t.rows.Browse(ctx, which)
	a.More = len(left) > 0
	return a, err
}

// trim deletes and returns some of the dead rows that are over the limits.
func (t table) trim(ctx context.Context, dead sqlqueue.Count, over func(load) bool, now int64) (evicted []*item, err error) {
	left := loadOf(dead)
	if !over(left) {
		return nil, nil
	}
	rows, err := t.rows.Browse(ctx, sqlqueue.Selection{Queue: t.name, State: sqlqueue.Dead, Limit: fitting(claimBytes, dead.Largest)})
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(rows) && over(left); i++ {
		it, _ := itemOf(rows[i], now)
		left.remove(it)
		evicted = append(evicted, it)
	}
	err = t.db.Write(ctx, func(tx *sqldb.Tx) (err error) {
		for i := 0; i < len(evicted) && err == nil; i++ {
			_, err = t.rows.Purge(tx, sqlqueue.Selection{Queue: t.name, State: sqlqueue.Dead, ID: evicted[i].id, Limit: 1})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return evicted, nil
}
