package sqlqueue

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/rove-agents/rove/internal/sqldb"
)

// pass returns the ids of the new messages, and a 0 for the one that it has finished.
const pass = `
	WITH finished AS (DELETE FROM rove.messages WHERE id = $9 AND turn = $10 RETURNING id),
		added AS (` + insertRows + ` WHERE $9 = 0 OR EXISTS (SELECT FROM finished) RETURNING id)
	SELECT id FROM added UNION ALL SELECT 0 FROM finished`

// Pass is a whole transaction: [Store.Finish] for one message, unless input is zero,
// and then [Store.Add]. If the lease does not hold it adds nothing, and returns no
// leases. On PostgreSQL it takes one round trip in place of four, unless an item has a key.
func (s *Store) Pass(ctx context.Context, input Lease, owner string, items ...Item) (added []Lease, held bool, err error) {
	if err := checkItems(owner, items); err != nil {
		return nil, false, err
	}
	if s.postgres && !slices.ContainsFunc(items, func(item Item) bool { return item.Key != "" }) {
		added, held, err = s.passAtOnce(ctx, input, owner, items)
	} else {
		err = s.db.Write(ctx, func(tx *sqldb.Tx) (err error) {
			added, held, err = s.passInSteps(tx, input, owner, items)
			return err
		})
	}
	if err != nil {
		return nil, false, err
	}
	return added, held, nil
}

func (s *Store) passInSteps(tx *sqldb.Tx, input Lease, owner string, items []Item) ([]Lease, bool, error) {
	if input.ID != 0 {
		if held, err := s.Finish(tx, input); err != nil || !held[0] {
			return nil, false, err
		}
	}
	added, err := s.Add(tx, owner, items...)
	return added, true, err
}

func (s *Store) passAtOnce(ctx context.Context, input Lease, owner string, items []Item) (added []Lease, held bool, err error) {
	var r rows
	for i := range items {
		r.add(&items[i])
	}
	held = input.ID == 0
	err = s.read(ctx, func(found *sql.Rows) error {
		var l Lease
		err := found.Scan(&l.ID)
		if held = true; l.ID != 0 {
			added = append(added, l)
		}
		return err
	}, pass, r.queues, r.bodies, r.tags, r.ranks, r.states, r.waits, r.ttls, owner, input.ID, input.turn)
	slices.SortFunc(added, func(a, b Lease) int { return cmp.Compare(a.ID, b.ID) })
	return added, held, err
}
