package sqlqueue

import (
	"math/bits"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

// SQLite has no arrays, and spends as long on beginning and ending a statement as on
// a row. So the two statements that every message meets have forms for runs of rows.
// Neither may call a function, return rows or undo itself: SQLite would then copy
// each page that it changes to a journal of its own.

// finishRun deletes all of a range of messages, or none.
const finishRun = `
	DELETE FROM rove.messages WHERE id BETWEEN $1 AND $2
	AND (SELECT count(*) FROM rove.messages WHERE id BETWEEN $1 AND $2 AND turn = $3) > $2 - $1`

// putRuns insert 1, 2, 4, … rows that differ only in body and tag.
var putRuns = func() (all [7]string) {
	for i := range all {
		all[i] = `INSERT OR FAIL ` + intoMessages + `SELECT ?, column1, column2, ?, ?, ?, ?, ?, ?, 0, ?, ''
			FROM (VALUES (?, ?)` + strings.Repeat(`, (?, ?)`, 1<<i-1) + `)`
	}
	return all
}()

func (s *Store) settleInRuns(tx *sqldb.Tx, statement string, sorted []Lease, args []any, settled map[Lease]bool) (err error) {
	for len(sorted) > 0 && err == nil {
		first, n := sorted[0], 1
		for statement == finish && n < len(sorted) && sorted[n] == (Lease{first.ID + int64(n), first.turn}) {
			n++
		}
		var together int64
		if n > 1 {
			together, err = s.exec(tx, finishRun, first.ID, sorted[n-1].ID, first.turn)
		}
		for i := 0; i < n && err == nil; i++ {
			changed := together
			if together == 0 {
				changed, err = s.exec(tx, statement, append([]any{sorted[i].ID, sorted[i].turn}, args...)...)
			}
			settled[sorted[i]] = changed > 0
		}
		sorted = sorted[n:]
	}
	return err
}

func (s *Store) insertInRuns(tx *sqldb.Tx, r *rows, owner string) ([]int64, error) {
	now := time.Now().UnixMilli()
	after := func(ms int64) int64 { return min(ms, 1) * (now + ms) }
	ids := make([]int64, 0, len(r.queues))
	var args []any
	for len(ids) < len(r.queues) {
		first, n := len(ids), 1
		for n < 1<<(len(putRuns)-1) && first+n < len(r.queues) && r.alike(first, first+n) {
			n++
		}
		size := bits.Len(uint(n)) - 1
		n = 1 << size
		attempts, holder := 0, ""
		if r.states[first] == int64(Leased) {
			attempts, holder = 1, owner
		}
		args = append(args[:0], r.queues[first], r.ranks[first], r.states[first], after(r.waits[first]), after(r.ttls[first]), now, attempts, holder)
		for i := first; i < first+n; i++ {
			args = append(args, r.bodies[i], r.tags[i])
		}
		last, err := tx.Insert(s.db.Expand(putRuns[size]), args...)
		if err != nil {
			return nil, err
		}
		for id := last - int64(n) + 1; id <= last; id++ {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (r *rows) alike(i, j int) bool {
	return r.queues[i] == r.queues[j] && r.ranks[i] == r.ranks[j] && r.states[i] == r.states[j] && r.waits[i] == r.waits[j] && r.ttls[i] == r.ttls[j]
}
