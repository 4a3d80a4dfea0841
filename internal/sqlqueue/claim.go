package sqlqueue

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

// Claim asks for a queue's next messages.
type Claim struct {
	Queue string
	// Owner names one run of a process, for [Store.Release].
	Owner string
	Limit int
	// Lease is how long they are kept from other claims.
	Lease time.Duration
	// Urgent takes only those with a priority above 0.
	Urgent bool
	// MaxBody, if set, leaves longer bodies nil, for [Store.Body] to fetch.
	MaxBody int
}

func (c Claim) check() error {
	return errors.Join(checkName("queue", c.Queue), checkName("owner", c.Owner), checkLimit(c.Limit), checkLease(c.Lease))
}

const (
	// maxAdvance bounds the work that a claim does for others.
	maxAdvance = 1000

	columns = `id, turn, tag, -rank, attempts, failures, crashes, redrives, @now - created, CASE WHEN state = 1 AND due > @now THEN due - @now ELSE 0 END,
		 CASE WHEN expires = 0 THEN 0 WHEN expires > @now THEN expires - @now ELSE -1 END, owner, cause`
	expired = `expires BETWEEN 1 AND @now`

	// Messages that wait for a time are kept out of the ready ones' part of the index,
	// so that a claim never steps over them.
	advance = `
		UPDATE rove.messages SET turn = turn + 1, owner = '', ` + crashed + `,
			state = CASE WHEN ` + expired + ` THEN 3 ELSE 0 END,
			due   = CASE WHEN ` + expired + ` THEN 0 ELSE expires END,
			cause = CASE WHEN ` + expired + ` THEN '` + CauseExpired + `' WHEN state = 2 THEN 'the lease of ' || owner || ' ran out' ELSE cause END
		WHERE id @in(SELECT id FROM rove.messages WHERE queue = $1 AND due <> 0 AND due <= @now ORDER BY due LIMIT $2)@`
	claim = `
		UPDATE rove.messages SET state = 2, turn = turn + 1, attempts = attempts + 1, owner = $3, due = @now + $4
		WHERE id @in(SELECT id FROM rove.messages WHERE @ordered queue = $1 AND state = 0 AND rank < $5 ORDER BY rank, id LIMIT $2)@ AND NOT ` + expired + `
		RETURNING CASE WHEN length(body) <= $6 THEN body END, ` + columns
	body   = `SELECT body FROM rove.messages WHERE id = $1`
	hasten = `UPDATE rove.messages SET state = 0, due = expires WHERE id = $1 AND state = 1`
	survey = `
		SELECT value, (SELECT -rank FROM rove.messages WHERE @ordered queue = value AND state = 0 ORDER BY rank, id LIMIT 1),
			(SELECT due - @now FROM rove.messages WHERE queue = value AND due <> 0 ORDER BY due LIMIT 1)
		FROM @names`
	next = `
		SELECT coalesce(
			(SELECT 0::bigint FROM rove.messages WHERE @ordered queue = $1 AND state = 0 ORDER BY rank, id LIMIT 1),
			(SELECT due - @now FROM rove.messages WHERE queue = $1 AND due <> 0 ORDER BY due LIMIT 1))`
)

// Claim leases ready messages, and returns them in order. It may return fewer than
// there are: [Store.Next] tells whether to claim again. To stop a message that
// crashes its owners, bury it unread when its attempts are too many.
func (s *Store) Claim(tx *sqldb.Tx, c Claim) ([]Message, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	if _, err := s.Advance(tx, c.Queue); err != nil {
		return nil, err
	}
	return s.Take(tx, c)
}

// Take is [Store.Claim] for a caller that knows when to advance.
func (s *Store) Take(tx *sqldb.Tx, c Claim) (messages []Message, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	below := math.MaxInt32
	if c.Urgent {
		below = 0
	}
	if err := s.query(tx, collect(&messages), claim, c.Queue, c.Limit, c.Owner, millis(c.Lease), below, cmp.Or(c.MaxBody, MaxBytes)); err != nil {
		return nil, err
	}
	slices.SortFunc(messages, func(a, b Message) int { return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.ID, b.ID)) })
	return messages, nil
}

// Advance ends up to a thousand of a queue's delays, leases and lives whose time has
// come, and returns how many. Every claim does so first.
func (s *Store) Advance(tx *sqldb.Tx, queue string) (int64, error) {
	if err := checkName("queue", queue); err != nil {
		return 0, err
	}
	return s.exec(tx, advance, queue, maxAdvance)
}

// Next says how long it is until a claim has something to do, if nothing else
// changes the queue. It only reads, at most two entries of indexes.
func (s *Store) Next(ctx context.Context, queue string) (wait time.Duration, ever bool, err error) {
	var ms sql.NullInt64
	if err = checkName("queue", queue); err == nil {
		err = s.read(ctx, sqldb.Into(&ms), next, queue)
	}
	return duration(max(0, ms.Int64)), ms.Valid, err
}

// Outlook is what a queue has for its next claims.
type Outlook struct {
	// Ready says that it has a message, and Urgent one with a priority above 0.
	Ready, Urgent bool
	// If it is Timed, [Store.Advance] has something to do after Wait.
	Timed bool
	Wait  time.Duration
}

// Survey is [Store.Next] for many queues, in one statement.
func (s *Store) Survey(ctx context.Context, queues []string) (map[string]Outlook, error) {
	names, err := json.Marshal(queues)
	if err != nil || len(queues) == 0 {
		return nil, err
	}
	all := make(map[string]Outlook, len(queues))
	return all, s.read(ctx, func(rows *sql.Rows) error {
		var queue string
		var priority, ms sql.NullInt64
		err := rows.Scan(&queue, &priority, &ms)
		all[queue] = Outlook{Ready: priority.Valid, Urgent: priority.Int64 > 0, Timed: ms.Valid, Wait: duration(max(0, ms.Int64))}
		return err
	}, survey, string(names))
}

// Body returns a message's body, or nil if the message is gone.
func (s *Store) Body(ctx context.Context, id int64) (found []byte, err error) {
	err = s.read(ctx, sqldb.Into(&found), body, id)
	return found, err
}

// Hasten ends a message's delay.
func (s *Store) Hasten(tx *sqldb.Tx, id int64) error {
	_, err := s.exec(tx, hasten, id)
	return err
}

func collect(messages *[]Message) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var m Message
		var age, delay, ttl int64
		err := rows.Scan(&m.Body, &m.ID, &m.turn, &m.Tag, &m.Priority, &m.Attempts, &m.Failures, &m.Crashes, &m.Redrives, &age, &delay, &ttl, &m.Owner, &m.Cause)
		m.Age, m.Delay, m.TTL = duration(age), duration(delay), duration(ttl)
		*messages = append(*messages, m)
		return err
	}
}

func checkLease(d time.Duration) error {
	if d <= 0 {
		return fmt.Errorf("a lease cannot last %v", d)
	}
	return nil
}
