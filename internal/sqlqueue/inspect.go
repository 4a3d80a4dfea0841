package sqlqueue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/sqldb"
)

// Depth is how many of a queue's messages are in one state.
type Depth struct {
	Queue    string
	State    State
	Messages int64
	// Oldest is the time since the first of them was put.
	Oldest time.Duration
}

// Selection is up to Limit of a queue's messages in one state, in the order of claims.
type Selection struct {
	Queue string
	State State
	// These, if set, must match too. Finding the matches takes a pass over the others.
	ID     int64
	Tag    string
	MinAge time.Duration
	// Skip is how many matches to pass over first.
	Skip, Limit int
}

const (
	depths = `
		SELECT queue, state, count(*), @now - min(created) FROM rove.messages
		WHERE @ordered queue BETWEEN $1 AND $2 GROUP BY queue, state ORDER BY queue, state`
	tally = `
		SELECT state, count(*), sum(length(body))::bigint, max(length(body)), @now - min(created) FROM rove.messages
		WHERE @ordered queue = $1 GROUP BY state`
	selected = ` FROM rove.messages
		WHERE @ordered queue = $1 AND state = $2 AND ($3::bigint = 0 OR id = $3) AND ($4 = '' OR tag = $4)
			AND ($7::bigint = 0 OR created <= @now - $7)
		ORDER BY rank, id LIMIT $5 OFFSET $6`
	browse  = `SELECT body, ` + columns + selected
	purge   = `DELETE FROM rove.messages WHERE id @in(SELECT id` + selected + `)@`
	redrive = `UPDATE rove.messages SET state = 0, attempts = 0, failures = 0, crashes = 0, redrives = redrives + 1, expires = 0
		WHERE id @in(SELECT id` + selected + `)@`
)

// Depths counts the messages of the queues whose names have a prefix, by name and
// state. It reads them all.
func (s *Store) Depths(ctx context.Context, prefix string) (found []Depth, err error) {
	if err := checkText("prefix", prefix); err != nil {
		return nil, err
	}
	err = s.read(ctx, func(rows *sql.Rows) error {
		var d Depth
		var oldest int64
		err := rows.Scan(&d.Queue, &d.State, &d.Messages, &oldest)
		d.Oldest = duration(oldest)
		found = append(found, d)
		return err
	}, depths, prefix, prefix+string(utf8.MaxRune))
	return found, err
}

// Count is the messages of one queue in one state.
type Count struct {
	// Bytes is that of all their bodies, and Largest of one.
	Messages, Bytes, Largest int64
	Oldest                   time.Duration
}

// Tally counts one queue's messages, by state. It reads them all.
func (s *Store) Tally(ctx context.Context, queue string) (counts [Dead + 1]Count, err error) {
	if err := checkName("queue", queue); err != nil {
		return counts, err
	}
	err = s.read(ctx, func(rows *sql.Rows) error {
		var state State
		var c Count
		var oldest int64
		err := rows.Scan(&state, &c.Messages, &c.Bytes, &c.Largest, &oldest)
		if c.Oldest = duration(oldest); err == nil && state >= Ready && state <= Dead {
			counts[state] = c
		}
		return err
	}, tally, queue)
	return counts, err
}

// Browse returns messages without claiming them. Their leases do not hold.
func (s *Store) Browse(ctx context.Context, which Selection) (messages []Message, err error) {
	if err := which.check(); err != nil {
		return nil, err
	}
	err = s.read(ctx, collect(&messages), browse, which.args()...)
	for i := range messages {
		messages[i].turn = -1
	}
	return messages, err
}

// Purge deletes messages, and returns how many.
func (s *Store) Purge(tx *sqldb.Tx, which Selection) (int64, error) {
	if err := which.check(); err != nil {
		return 0, err
	}
	return s.exec(tx, purge, which.args()...)
}

// Redrive makes dead messages ready, with no attempts and no time to live, and
// returns how many. It ignores the selection's state.
func (s *Store) Redrive(tx *sqldb.Tx, which Selection) (int64, error) {
	which.State = Dead
	if err := which.check(); err != nil {
		return 0, err
	}
	return s.exec(tx, redrive, which.args()...)
}

func (s Selection) args() []any {
	return []any{s.Queue, int64(s.State), s.ID, s.Tag, s.Limit, s.Skip, millis(s.MinAge)}
}

func (s Selection) check() error {
	if s.Skip < 0 {
		return fmt.Errorf("cannot skip %d messages", s.Skip)
	}
	return errors.Join(checkName("queue", s.Queue), checkText("tag", s.Tag), checkLimit(s.Limit))
}
