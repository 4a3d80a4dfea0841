package sqlqueue

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

// Item is a message to put.
type Item struct {
	Queue string
	Body  []byte
	// Tag, such as a trace id, is something to select it by.
	Tag string
	// Priority lets it pass those with a lower one. Equals are claimed in the order of their puts.
	Priority int16
	// Delay keeps it from being claimed. With a TTL, it is dead if it still waits that long after the put.
	Delay, TTL time.Duration
	// Key, if set, makes the queue ignore later items with the same, even once this one is
	// finished. It does so for KeyLife, which is an hour by default.
	Key     string
	KeyLife time.Duration
	// Lease, if set, has it claimed at once by the owner given to [Store.Add]. It can
	// then have no delay and no time to live.
	Lease time.Duration
}

const (
	intoMessages = `INTO rove.messages (queue, body, tag, rank, state, due, expires, created, attempts, turn, owner, cause) `
	postgresPut  = insertRows + ` RETURNING id`
	insertRows   = `INSERT ` + intoMessages + `
		SELECT queue, body, tag, rank, state, CASE WHEN wait > 0 THEN @now + wait ELSE 0 END, CASE WHEN ttl > 0 THEN @now + ttl ELSE 0 END,
			@now, (state = 2)::integer, 0, CASE WHEN state = 2 THEN $8 ELSE '' END, ''
		FROM unnest($1::text[], $2::bytea[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[]) AS i (queue, body, tag, rank, state, wait, ttl)`

	insertKeys   = `INSERT INTO rove.message_keys AS known (queue, name, expires) `
	unlessKnown  = ` ON CONFLICT (queue, name) DO UPDATE SET expires = excluded.expires WHERE known.expires <= @now RETURNING queue, name`
	sqliteKeys   = insertKeys + `VALUES ($1, $2, @now + $3)` + unlessKnown
	postgresKeys = insertKeys + `
		SELECT queue, name, @now + max(life) FROM unnest($1::text[], $2::text[], $3::bigint[]) AS k (queue, name, life)
		GROUP BY queue, name ORDER BY queue, name` + unlessKnown
	forgetKeys = `
		DELETE FROM rove.message_keys
		WHERE @row @in(SELECT @row FROM rove.message_keys WHERE expires <= @now ORDER BY expires LIMIT $1)@`
)

// Put adds items to their queues, and says of each whether it was new.
func (s *Store) Put(tx *sqldb.Tx, items ...Item) (added []bool, err error) {
	leases, err := s.Add(tx, "", items...)
	for _, l := range leases {
		added = append(added, l.ID != 0)
	}
	return added, err
}

// Add is [Store.Put] that returns each item's ID, or 0 if its key was known. The
// leases of those that asked for one hold.
func (s *Store) Add(tx *sqldb.Tx, owner string, items ...Item) ([]Lease, error) {
	if err := checkItems(owner, items); err != nil || len(items) == 0 {
		return nil, err
	}
	fresh, err := s.noteKeys(tx, items)
	if err != nil {
		return nil, err
	}
	var r rows
	var places []int
	for i := range items {
		if k := (key{items[i].Queue, items[i].Key}); k.name == "" || fresh[k] {
			delete(fresh, k)
			r.add(&items[i])
			places = append(places, i)
		}
	}
	ids, err := s.insert(tx, &r, owner)
	if err != nil {
		return nil, err
	}
	leases := make([]Lease, len(items))
	for i, id := range ids {
		leases[places[i]].ID = id
	}
	return leases, nil
}

// rows are new messages, by column. A wait is the time until one is first due.
type rows struct {
	queues, tags               []string
	bodies                     [][]byte
	ranks, states, waits, ttls []int64
}

func (r *rows) add(item *Item) {
	state, wait, body := Ready, item.TTL, item.Body
	if item.Lease > 0 {
		state, wait = Leased, item.Lease
	} else if item.Delay > 0 {
		state, wait = Delayed, min(item.Delay, cmp.Or(item.TTL, item.Delay))
	}
	if body == nil {
		body = []byte{} // and not NULL
	}
	r.queues, r.bodies, r.tags = append(r.queues, item.Queue), append(r.bodies, body), append(r.tags, item.Tag)
	r.ranks, r.states = append(r.ranks, -int64(item.Priority)), append(r.states, int64(state))
	r.waits, r.ttls = append(r.waits, millis(wait)), append(r.ttls, millis(item.TTL))
}

// insert returns the rows' ids, in order.
func (s *Store) insert(tx *sqldb.Tx, r *rows, owner string) (ids []int64, err error) {
	if s.postgres {
		err = s.query(tx, func(found *sql.Rows) error {
			ids = append(ids, 0)
			return found.Scan(&ids[len(ids)-1])
		}, postgresPut, r.queues, r.bodies, r.tags, r.ranks, r.states, r.waits, r.ttls, owner)
		slices.Sort(ids) // they rise with the rows, in whatever order they are returned
		return ids, err
	}
	return s.insertInRuns(tx, r, owner)
}

type key struct{ queue, name string }

// noteKeys stores the items' keys, and returns those that were not known. It forgets
// more old keys than it adds, so that their table levels off.
func (s *Store) noteKeys(tx *sqldb.Tx, items []Item) (map[key]bool, error) {
	var queues, names []string
	var lives []int64
	for _, item := range items {
		if item.Key != "" {
			queues, names = append(queues, item.Queue), append(names, item.Key)
			lives = append(lives, millis(cmp.Or(item.KeyLife, time.Hour)))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	fresh := map[key]bool{}
	note := func(rows *sql.Rows) error {
		var k key
		err := rows.Scan(&k.queue, &k.name)
		fresh[k] = true
		return err
	}
	_, err := s.exec(tx, forgetKeys, 2*len(names))
	if s.postgres && err == nil {
		return fresh, s.query(tx, note, postgresKeys, queues, names, lives)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.query(tx, note, sqliteKeys, queues[i], names[i], lives[i])
	}
	return fresh, err
}

func checkItems(owner string, items []Item) error {
	size := 0
	for _, item := range items {
		if err := errors.Join(checkName("queue", item.Queue), checkText("tag", item.Tag), checkText("key", item.Key)); err != nil {
			return err
		}
		if item.Delay < 0 || item.TTL < 0 || item.KeyLife < 0 || item.Lease < 0 {
			return fmt.Errorf("a message for queue %q has a negative time", item.Queue)
		}
		if item.Lease > 0 && (item.Delay > 0 || item.TTL > 0) {
			return fmt.Errorf("a message for queue %q has a lease, and a delay or a time to live", item.Queue)
		}
		if item.Lease > 0 && owner == "" {
			return checkName("owner", owner)
		}
		if size += len(item.Body); size > MaxBytes {
			return fmt.Errorf("a put to queue %q is over the limit of %d bytes", item.Queue, MaxBytes)
		}
	}
	return errors.Join(checkText("owner", owner), checkLimit(max(1, len(items))))
}
