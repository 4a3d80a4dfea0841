package flows

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

// keyLife is how long an initiation's key is remembered.
const keyLife = 24 * time.Hour

// batch is one transaction. It is written without the engine's lock, and may be
// written again after a deadlock, so write sets all that it finds anew.
type batch struct {
	owner string
	began time.Time
	lent  bool // it is an application's, and claims nothing

	results  []*result
	puts     []put
	renewals []renewal
	accused  *job
	gone     []string
	sweep    string
	overdue  []*stage
	claims   []claim

	// What it has found.
	late      map[*result]bool // whose leases had ended
	completed []completion
	acquitted bool // the accused's lease had ended
}

type put struct {
	*row
	result *result
	kept   *stage // that it is claimed for, for a term
	term   time.Duration
	lease  sqlqueue.Lease // whose ID is 0 if it was not stored
}

type renewal struct {
	job   *job
	lease time.Duration
	held  bool
}

type claim struct {
	sqlqueue.Claim
	stage *stage
	was   [2]bool // stocked
	got   []sqlqueue.Message
}

func (p *put) class() class { return classOf(p.Envelope.GetInteractive()) }

// list makes a put of each of the results' rows.
func (b *batch) list() {
	for _, r := range b.results {
		for i := range r.rows {
			b.puts = append(b.puts, put{row: &r.rows[i], result: r})
		}
	}
}

func (b *batch) write(store *sqlqueue.Store, tx *sqldb.Tx) error {
	for _, step := range []func(*sqlqueue.Store, *sqldb.Tx) error{b.consume, b.produce, b.gather, b.renew, b.recover, b.take} {
		if err := step(store, tx); err != nil {
			return err
		}
	}
	return nil
}

// consume settles the results' leases. Those that still hold are the ones that count.
func (b *batch) consume(store *sqlqueue.Store, tx *sqldb.Tx) error {
	b.late = map[*result]bool{}
	var alike [untried + 1][]*result
	for _, r := range b.results {
		if r.job != nil && r.job.isRow() {
			alike[r.fate] = append(alike[r.fate], r)
		}
	}
	groups := [][]*result{alike[finished], alike[untried]}
	groups = slices.AppendSeq(groups, slices.Chunk(append(alike[retried], alike[buried]...), 1))
	for _, group := range groups {
		held, err := settleLeases(store, tx, group)
		if err != nil {
			return err
		}
		for i, ok := range held {
			if !ok {
				b.late[group[i]] = true
			}
		}
	}
	return nil
}

// settleLeases is for results that are all like the first.
func settleLeases(store *sqlqueue.Store, tx *sqldb.Tx, group []*result) ([]bool, error) {
	if len(group) == 0 {
		return nil, nil
	}
	leases := make([]sqlqueue.Lease, len(group))
	for i, r := range group {
		leases[i] = r.job.lease
	}
	switch r := group[0]; r.fate {
	case finished:
		return store.Finish(tx, leases...)
	case retried:
		return store.Retry(tx, r.delay, r.cause, leases...)
	case buried:
		return store.Bury(tx, r.cause, leases...)
	default:
		return store.Unclaim(tx, leases...)
	}
}

func (b *batch) produce(store *sqlqueue.Store, tx *sqldb.Tx) error {
	for puts := range slices.Chunk(b.puts, sqlqueue.MaxBatch) {
		items, places := make([]sqlqueue.Item, 0, len(puts)), make([]*put, 0, len(puts))
		for i := range puts {
			if puts[i].lease = (sqlqueue.Lease{}); !b.late[puts[i].result] {
				items, places = append(items, puts[i].item()), append(places, &puts[i])
			}
		}
		leases, err := store.Add(tx, b.owner, items...)
		if err != nil {
			return err
		}
		for i, l := range leases {
			places[i].lease = l
		}
	}
	return nil
}

func (p *put) item() sqlqueue.Item {
	item := sqlqueue.Item{
		Queue: queueOf(p.stage), Body: p.body, Tag: p.Envelope.GetTrace(), Priority: int16(p.class()),
		Key: p.Key, KeyLife: p.keyLife, Lease: p.term,
	}
	if p.Delay > 0 {
		item.Delay = p.Delay + time.Millisecond // the database's clock rounds down
	}
	return item
}

func (b *batch) renew(store *sqlqueue.Store, tx *sqldb.Tx) error {
	byTerm := map[time.Duration][]*renewal{}
	for i := range b.renewals {
		byTerm[b.renewals[i].lease] = append(byTerm[b.renewals[i].lease], &b.renewals[i])
	}
	for term, renewals := range byTerm {
		leases := make([]sqlqueue.Lease, len(renewals))
		for i, r := range renewals {
			leases[i] = r.job.lease
		}
		held, err := store.Extend(tx, term, leases...)
		if err != nil {
			return err
		}
		for i, ok := range held {
			renewals[i].held = ok
		}
	}
	if b.accused == nil {
		return nil
	}
	held, err := store.Accuse(tx, b.accused.lease)
	b.acquitted = err == nil && !held[0]
	return err
}

// recover makes ready what dead nodes had, and what time has brought.
func (b *batch) recover(store *sqlqueue.Store, tx *sqldb.Tx) (err error) {
	if b.sweep != "" {
		_, err = store.ReleaseOthers(tx, b.sweep, b.owner)
	}
	for i := 0; i < len(b.gone) && err == nil; i++ {
		_, err = store.Release(tx, b.gone[i])
	}
	for i := 0; i < len(b.overdue) && err == nil; i++ {
		_, err = store.Advance(tx, queueOf(b.overdue[i].name))
	}
	return err
}

func (b *batch) take(store *sqlqueue.Store, tx *sqldb.Tx) (err error) {
	for i := 0; i < len(b.claims) && err == nil; i++ {
		b.claims[i].got, err = store.Take(tx, b.claims[i].Claim)
	}
	return err
}
