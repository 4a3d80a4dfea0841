package sqlqueue

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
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
	// finished. It does so for at least KeyLife, which is an hour by default.
	Key     string
	KeyLife time.Duration
}

const (
	insertMessages = `
		INSERT INTO rove.messages (queue, body, tag, rank, state, due, expires, created, attempts, turn, owner, cause)
		SELECT queue, body, tag, rank,
			CASE WHEN delay > 0 THEN 1 ELSE 0 END,
			CASE WHEN delay > 0 AND (ttl = 0 OR delay < ttl) THEN @now + delay WHEN ttl > 0 THEN @now + ttl ELSE 0 END,
			CASE WHEN ttl > 0 THEN @now + ttl ELSE 0 END,
			@now, 0, 0, '', '' FROM `
	sqlitePut   = insertMessages + `(SELECT $1 AS queue, $2 AS body, $3 AS tag, $4 AS rank, $5 AS delay, $6 AS ttl)`
	postgresPut = insertMessages + `unnest($1::text[], $2::bytea[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[]) AS i (queue, body, tag, rank, delay, ttl)`

	insertKeys   = `INSERT INTO rove.message_keys (queue, name, expires) `
	sqliteKeys   = insertKeys + `VALUES ($1, $2, @now + $3) ON CONFLICT DO NOTHING RETURNING queue, name`
	postgresKeys = insertKeys + `
		SELECT queue, name, @now + life FROM unnest($1::text[], $2::text[], $3::bigint[]) AS k (queue, name, life)
		ORDER BY queue, name ON CONFLICT DO NOTHING RETURNING queue, name`
	forgetKeys = `
		DELETE FROM rove.message_keys
		WHERE @row @in(SELECT @row FROM rove.message_keys WHERE expires <= @now ORDER BY expires LIMIT $1)@`
)

// Put adds items to their queues, and says of each whether it was new.
func (s *Store) Put(tx *sqldb.Tx, items ...Item) (added []bool, err error) {
	if err := checkItems(items); err != nil || len(items) == 0 {
		return nil, err
	}
	fresh, err := s.noteKeys(tx, items)
	if err != nil {
		return nil, err
	}
	var (
		queues, tags        []string
		bodies              [][]byte
		ranks, delays, ttls []int64
	)
	added = make([]bool, len(items))
	for i, item := range items {
		k := key{item.Queue, item.Key}
		if added[i] = item.Key == "" || fresh[k]; !added[i] {
			continue
		}
		delete(fresh, k)
		if item.Body == nil {
			item.Body = []byte{} // and not NULL
		}
		queues, bodies, tags = append(queues, item.Queue), append(bodies, item.Body), append(tags, item.Tag)
		ranks, delays, ttls = append(ranks, -int64(item.Priority)), append(delays, millis(item.Delay)), append(ttls, millis(item.TTL))
	}
	if s.postgres {
		_, err = s.exec(tx, postgresPut, queues, bodies, tags, ranks, delays, ttls)
		return added, err
	}
	for i := 0; i < len(queues) && err == nil; i++ {
		_, err = s.exec(tx, sqlitePut, queues[i], bodies[i], tags[i], ranks[i], delays[i], ttls[i])
	}
	return added, err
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

func checkItems(items []Item) error {
	size := 0
	for _, item := range items {
		if err := errors.Join(checkName("queue", item.Queue), checkText("tag", item.Tag), checkText("key", item.Key)); err != nil {
			return err
		}
		if item.Delay < 0 || item.TTL < 0 || item.KeyLife < 0 {
			return fmt.Errorf("a message for queue %q has a negative time", item.Queue)
		}
		if size += len(item.Body); size > MaxBytes {
			return fmt.Errorf("a put to queue %q is over the limit of %d bytes", item.Queue, MaxBytes)
		}
	}
	return checkLimit(max(1, len(items)))
}
