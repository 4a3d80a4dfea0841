package nodetest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	_ "modernc.org/sqlite" // for the receipts

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/ring"
)

// record keeps what the attempts at one mock were given, and hands out that of those
// which committed. An attempt leaves a receipt in its own transaction, since an
// after-commit hook is lost if its node is killed at that moment.
type record[V any] struct {
	name string

	mu        sync.Mutex
	attempts  map[int64]V        // by receipt, until that is read
	read      map[*Society]int64 // the last row
	committed ring.Ring[V]
}

func (r *record[V]) add(c *flow.Context, v V) error {
	if flowing.RunOf((*flowing.Handle)(c)).In.GetNonPersistent() { // it must not need the database
		c.AfterCommit(func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.committed.Push(v)
		})
		return nil
	}
	receipt := rand.Int64()
	r.mu.Lock()
	if r.attempts == nil {
		r.attempts, r.read = map[int64]V{}, map[*Society]int64{}
	}
	r.attempts[receipt] = v
	r.mu.Unlock()

	tx, err := c.Tx()
	if err == nil {
		_, err = tx.ExecContext(c, `CREATE TABLE IF NOT EXISTS nodetest_receipts (place INTEGER PRIMARY KEY, receipt INTEGER NOT NULL)`)
	}
	if err == nil {
		_, err = tx.ExecContext(c, `INSERT INTO nodetest_receipts (receipt) VALUES ($1)`, receipt)
	}
	return err
}

// next takes the oldest that has committed, if there is one.
func (r *record[V]) next(s *Society) (v V, ok bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.committed.Len() == 0 && len(r.attempts) > 0 {
		err = s.eachReceipt(r.read[s], func(place, receipt int64) {
			if v, ours := r.attempts[receipt]; ours {
				r.committed.Push(v)
				delete(r.attempts, receipt)
			}
			r.read[s] = place
		})
	}
	if r.committed.Len() > 0 {
		return r.committed.Pop(), true, nil
	}
	if err != nil {
		err = fmt.Errorf("mock %s cannot read its receipts: %w", r.name, err)
	}
	return v, false, err
}

func (r *record[V]) expect(s *Society) (v V) {
	s.t.Helper()
	err := s.poll(func() (err error) {
		var ok bool
		if v, ok, err = r.next(s); !ok && err == nil {
			err = fmt.Errorf("mock %s expected a message, but none was committed", r.name)
		}
		return err
	})
	if err != nil {
		s.t.Fatalf("after %v: %v%s", s.Timeout, err, s.stuckFlows())
	}
	return v
}

func (r *record[V]) expectNothing(s *Society, d time.Duration) {
	s.t.Helper()
	time.Sleep(d)
	var v V
	var came bool
	s.Await(func() (err error) {
		v, came, err = r.next(s)
		return err
	})
	if came {
		s.t.Fatalf("mock %s expected nothing, but got %.500s", r.name, fmt.Sprintf("%+v", v))
	}
}

func (s *Society) databaseFile() string { return filepath.Join(s.scratch, "society.db") }

// eachReceipt reads the file itself, so that it needs no node to be running.
func (s *Society) eachReceipt(after int64, f func(place, receipt int64)) error {
	if _, err := os.Stat(s.databaseFile()); errors.Is(err, fs.ErrNotExist) {
		return nil // no node has needed it yet
	}
	if s.receipts == nil {
		db, err := sql.Open("sqlite", s.databaseFile())
		if err != nil {
			return err
		}
		s.receipts = db
	}
	ctx := context.Background()
	var tables int
	err := s.receipts.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = 'nodetest_receipts'`).Scan(&tables)
	if err != nil || tables == 0 {
		return err
	}
	rows, err := s.receipts.QueryContext(ctx, `SELECT place, receipt FROM nodetest_receipts WHERE place > $1 ORDER BY place`, after)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var place, receipt int64
		if err := rows.Scan(&place, &receipt); err != nil {
			return err
		}
		f(place, receipt)
	}
	return rows.Err()
}
