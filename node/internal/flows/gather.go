package flows

import (
	"cmp"
	"database/sql"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/flowpb"
)

// A scatter's next stage has a message that is delayed until the deadline. The last
// reply ends that delay, so the stage runs once whichever comes first.

const (
	openGathering = `INSERT INTO rove.gatherings (id, message, missing) VALUES ($1, $2, $3)`
	countPart     = `UPDATE rove.gatherings SET missing = missing - $2 WHERE id = $1 RETURNING message, missing`
	addPart       = `INSERT INTO rove.gathered (gathering, part, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	readParts     = `SELECT part, body FROM rove.gathered WHERE gathering = $1`
	endGathering  = `DELETE FROM rove.gatherings WHERE id = $1`
	dropParts     = `DELETE FROM rove.gathered WHERE gathering = $1`
)

// completion is a gathering that has had its last reply.
type completion struct {
	endpoint string
	wake
}

// gather opens, adds to and ends the gatherings of a batch.
func (b *batch) gather(store *sqlqueue.Store, tx *sqldb.Tx) error {
	db := store.DB()
	for _, p := range b.puts {
		if g := p.Envelope.GetGathering(); p.lease.ID != 0 && len(g.GetNames()) > 0 {
			if _, err := tx.Exec(db.Expand(openGathering), int64(g.GetNumber()), p.lease.ID, len(g.GetNames())); err != nil {
				return err
			}
		}
	}
	var parts []*flowpb.Envelope
	var ended []*flowpb.Gathering
	for _, r := range b.results {
		if !b.late[r] {
			if parts = append(parts, r.parts...); r.gathering != nil {
				ended = append(ended, r.gathering)
			}
		}
	}
	// In order, so that two nodes do not each wait for the other's lock.
	slices.SortStableFunc(parts, func(x, y *flowpb.Envelope) int { return cmp.Compare(x.GetTo().GetNumber(), y.GetTo().GetNumber()) })
	b.completed = nil
	for _, part := range parts {
		if err := b.addPart(store, tx, part); err != nil {
			return err
		}
	}
	for _, g := range ended {
		for _, statement := range []string{endGathering, dropParts} { // the first waits for a reply that is being added
			if _, err := tx.Exec(db.Expand(statement), int64(g.GetNumber())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) addPart(store *sqlqueue.Store, tx *sqldb.Tx, part *flowpb.Envelope) error {
	db, to := store.DB(), part.GetTo()
	id := int64(to.GetNumber())
	var message, missing int64
	if err := tx.Query(sqldb.Into(&message, &missing), db.Expand(countPart), id, 1); err != nil || message == 0 {
		return err
	}
	body, err := proto.Marshal(part.GetMessage())
	if err != nil {
		return err
	}
	switch added, err := tx.Exec(db.Expand(addPart), id, int64(to.GetPart()), body); {
	case err != nil:
		return err
	case added == 0: // the part has replied twice
		return tx.Query(sqldb.Into(&message, &missing), db.Expand(countPart), id, -1)
	case missing > 0:
		return nil
	}
	// The part may have become interactive on its way, while the message has not.
	b.completed = append(b.completed, completion{to.GetName(), wake{stage: flowing.Describe(to), class: ordinary}})
	if part.GetInteractive() {
		b.completed = append(b.completed, completion{to.GetName(), wake{stage: flowing.Describe(to), class: interactive}})
	}
	return store.Hasten(tx, message)
}

func errGatheredTooMuch() error {
	return flowing.Refusal{Err: fault.TooBig.New("the replies to its scatter are over the limit of %d bytes", flowing.MaxOutputBytes)}
}

// readReplies fills in those that have come.
func (t *trial) readReplies(g *flowpb.Gathering) error {
	store, err := t.e.store(t.Context)
	var damage error
	if err == nil {
		g.Replies = map[uint32]*flowpb.Value{}
		size := 0
		err = store.DB().Query(t.Context, func(rows *sql.Rows) error {
			var part uint32
			var body []byte
			if err := rows.Scan(&part, &body); err != nil {
				return err
			}
			if size += len(body); size > flowing.MaxOutputBytes {
				damage = errGatheredTooMuch()
			} else {
				g.Replies[part] = new(flowpb.Value)
				damage = proto.Unmarshal(body, g.Replies[part])
			}
			return damage
		}, store.DB().Expand(readParts), int64(g.GetNumber()))
	}
	t.away = err != nil && damage == nil
	return cmp.Or(damage, err)
}

// gathering is the same without persistence, on the node that scattered.
type gathering struct {
	job   *job
	timer *time.Timer
}

func (e *Engine) awaitParts(j *job, timeout time.Duration) {
	g := j.envelope.GetGathering()
	g.Replies = map[uint32]*flowpb.Value{}
	e.memory.gatherings[g.GetNumber()] = gathering{j, e.later(timeout, func() { e.endGathering(g.GetNumber()) })}
}

func (e *Engine) takePart(part *job) {
	to := part.envelope.GetTo()
	g, ok := e.memory.gatherings[to.GetNumber()]
	if e.release(part); !ok {
		return
	}
	all := g.job.envelope.GetGathering()
	if all.GetReplies()[to.GetPart()] == nil && int(to.GetPart()) < len(all.GetNames()) {
		all.Replies[to.GetPart()] = part.envelope.GetMessage()
		e.charge(g.job, len(part.envelope.GetMessage().GetData()))
	}
	if len(all.GetReplies()) == len(all.GetNames()) {
		e.endGathering(to.GetNumber())
	}
}

func (e *Engine) endGathering(number uint64) {
	if g, ok := e.memory.gatherings[number]; ok {
		g.timer.Stop()
		delete(e.memory.gatherings, number)
		e.place(g.job, true)
	}
}
