package sqlqueue

import (
	"context"
	"database/sql"
	"errors"
	"unicode/utf8"
)

// Entry is a message for someone to look at. Its lease does not hold, and its Body is
// nil if it has more than 8 KiB: [Store.Body] fetches that.
type Entry struct {
	Queue string
	State State
	Size  int
	Message
}

const (
	entries = `
		SELECT queue, state, length(body), CASE WHEN length(body) <= 8192 THEN body END, id, tag, -rank, failures, @now - created,
			CASE WHEN state = 1 AND due > @now THEN due - @now ELSE 0 END, owner, cause
		FROM rove.messages WHERE @ordered `
	listed = entries + `queue = $1 AND state BETWEEN $2 AND $3 AND ($4::bigint = 0 OR id = $4) AND ($5 = '' OR tag = $5)
		ORDER BY state, rank, id LIMIT $6 OFFSET $7`
	tagged = entries + `queue BETWEEN $1 AND $2 AND (tag = $3 OR substr(tag, 1, $4) = $5) ORDER BY queue, state, rank, id LIMIT $6`
)

// List is [Store.Browse] for the states from the selection's up to last. It ignores MinAge.
func (s *Store) List(ctx context.Context, which Selection, last State) (found []Entry, err error) {
	if err = which.check(); err == nil {
		err = s.read(ctx, collectEntries(&found), listed, which.Queue, int64(which.State), int64(last), which.ID, which.Tag, which.Limit, which.Skip)
	}
	return found, err
}

// Tagged returns the messages whose tag is the given one, or goes on from that with a
// separator, in the queues whose names have a prefix. It reads them all.
func (s *Store) Tagged(ctx context.Context, prefix, tag, separator string, limit int) (found []Entry, err error) {
	if err = errors.Join(checkText("prefix", prefix), checkName("tag", tag), checkLimit(limit)); err == nil {
		longer := tag + separator
		err = s.read(ctx, collectEntries(&found), tagged, prefix, prefix+string(utf8.MaxRune), tag, utf8.RuneCountInString(longer), longer, limit)
	}
	return found, err
}

func collectEntries(found *[]Entry) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var e Entry
		var age, delay int64
		err := rows.Scan(&e.Queue, &e.State, &e.Size, &e.Body, &e.ID, &e.Tag, &e.Priority, &e.Failures, &age, &delay, &e.Owner, &e.Cause)
		e.Age, e.Delay, e.turn = duration(age), duration(delay), -1
		*found = append(*found, e)
		return err
	}
}
