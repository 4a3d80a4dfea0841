package flows

import (
	"cmp"
	"context"
	"math"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

const (
	// changedAtOnce keeps a redrive or a purge from holding up the stages' commits.
	changedAtOnce = 1000

	endStrayGatherings = `DELETE FROM rove.gatherings AS g WHERE NOT EXISTS (SELECT 1 FROM rove.messages AS m WHERE m.id = g.message)`
	dropStrayParts     = `DELETE FROM rove.gathered AS p WHERE NOT EXISTS (SELECT 1 FROM rove.gatherings AS g WHERE g.id = p.gathering)`
)

// Selection picks from the messages that wait for a stage, or from its dead ones.
// Its zero fields match all.
type Selection struct {
	Stage, Trace string
	Dead         bool
	ID           int64
	Skip, Limit  int
}

func (s Selection) states() (first, last sqlqueue.State) {
	if s.Dead {
		return sqlqueue.Dead, sqlqueue.Dead
	}
	return sqlqueue.Ready, sqlqueue.Delayed
}

func (s Selection) in(state sqlqueue.State, limit int) sqlqueue.Selection {
	return sqlqueue.Selection{Queue: queueOf(s.Stage), State: state, ID: s.ID, Tag: s.Trace, Limit: limit}
}

// Browse returns a page, and whether there is more. An envelope that is picked by its
// id is read however long it is.
func (e *Engine) Browse(ctx context.Context, s Selection) (page []Row, more bool, err error) {
	store, err := e.cfg.Database.Find(ctx)
	if store == nil {
		return nil, false, err
	}
	first, last := s.states()
	limit, most, read := min(cmp.Or(s.Limit, maxListed), maxListed), MaxShown, 0
	if s.ID != 0 {
		most = sqlqueue.MaxBytes
	}
	which := s.in(first, limit+1)
	which.Skip = s.Skip
	found, err := store.List(ctx, which, last)
	for i := 0; i < min(len(found), limit) && read < pageBytes && err == nil; i++ {
		var row Row
		if row, err = readRow(ctx, store, found[i], most); found[i].Size <= most {
			read += found[i].Size
		}
		page, read = append(page, row), read+len(row.Cause)
	}
	return page, len(page) < len(found), err
}

// Redrive makes dead messages ready, and wakes the nodes that serve their stage.
func (e *Engine) Redrive(ctx context.Context, s Selection) (int, error) {
	s.Dead = true
	count, err := e.change(ctx, s, (*sqlqueue.Store).Redrive)
	if count > 0 {
		e.Open()
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.stages[s.Stage] != nil { // it may be a built-in one, which no node has had to run since it started
			e.desk.inUse = true
			e.desk.wake()
		}
		e.lookFor(s.Stage)
	}
	return count, err
}

// Purge deletes messages, with the replies that have been gathered for them.
func (e *Engine) Purge(ctx context.Context, s Selection) (int, error) {
	return e.change(ctx, s, func(store *sqlqueue.Store, tx *sqldb.Tx, which sqlqueue.Selection) (int64, error) {
		count, err := store.Purge(tx, which)
		for _, statement := range []string{endStrayGatherings, dropStrayParts} {
			if err == nil && count > 0 {
				_, err = tx.Exec(store.DB().Expand(statement))
			}
		}
		return count, err
	})
}

// change acts on no more messages than there were at first, so that it ends while others come.
func (e *Engine) change(ctx context.Context, s Selection, act func(*sqlqueue.Store, *sqldb.Tx, sqlqueue.Selection) (int64, error)) (total int, err error) {
	store, err := e.cfg.Database.Find(ctx)
	if store == nil {
		return 0, err
	}
	counts, err := store.Tally(ctx, queueOf(s.Stage))
	first, last := s.states()
	for state := first; state <= last && err == nil; state++ {
		for left := min(int(counts[state].Messages), cmp.Or(s.Limit, math.MaxInt)-total); left > 0; left -= changedAtOnce {
			var changed int64
			if err := store.DB().Write(ctx, func(tx *sqldb.Tx) (err error) {
				changed, err = act(store, tx, s.in(state, min(left, changedAtOnce)))
				return err
			}); err != nil {
				return total, err
			}
			if total += int(changed); changed < changedAtOnce {
				break
			}
		}
	}
	return total, err
}
