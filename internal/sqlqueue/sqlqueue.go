// Package sqlqueue keeps named queues of messages in a society's database.
//
// A message is put, claimed under a lease, and then finished, retried or buried.
// Whatever writes, but for [Store.Pass], takes the caller's transaction, so that one
// commit can finish inputs, put outputs, claim more and change other tables. All times
// are measured by the database's clock. Each user keeps to its own prefix of names,
// such as "link/".
package sqlqueue

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/sqldb"
)

const (
	// MaxBatch is the most messages that one call puts, claims or selects.
	MaxBatch = 10_000
	// MaxBytes is the most that the bodies of one put may have together.
	MaxBytes = 256 << 20
	// MaxName is the most bytes in a queue's name, a key, a tag or an owner.
	MaxName = 512

	maxCause = 16 << 10
)

// State is where a message stands. Time changes it only during a claim, or [Store.Advance].
type State int

// The states, as they are stored.
const (
	Ready State = iota
	Delayed
	Leased
	Dead // until it is redriven or purged
)

// CauseExpired is the cause of a message that died of its time to live.
const CauseExpired = "expired"

// CauseOrphaned is the cause of one whose lease [Store.Recover] ended.
const CauseOrphaned = "it was in flight when its queue ended"

// Suspect is how many of a message's owners vanish before it may be what kills them.
const Suspect = 2

// crashed is part of each statement that ends the lease of an owner that has vanished.
const crashed = `crashes = CASE WHEN state = 2 AND crashes < 2 THEN crashes + 1 ELSE crashes END`

// Message is a message as it is stored.
type Message struct {
	Lease
	Body     []byte
	Tag      string
	Priority int16
	// Attempts counts its claims, so it includes those whose owners crashed.
	Attempts int
	// Failures counts its retries. Crashes counts, since the last of those, its owners
	// that vanished, but past [Suspect] only by [Store.Accuse].
	Failures, Crashes int
	Redrives          int
	// Age is the time since it was put. TTL is what it has left: 0 for no limit, and
	// negative once it has run out.
	Age, TTL time.Duration
	// Delay is what it has yet to wait.
	Delay time.Duration
	// Owner holds its lease, and Cause is why it last failed.
	Owner, Cause string
}

// Store is the queues of one database. It is safe for concurrent use.
type Store struct {
	db         *sqldb.DB
	postgres   bool
	statements sync.Map
}

// New returns the queues of a database that was opened with [sqldb.Options.Keyed].
func New(db *sqldb.DB) *Store { return &Store{db: db, postgres: db.Dialect() == sqldb.Postgres} }

// DB returns the database, for the transactions that the other methods take.
func (s *Store) DB() *sqldb.DB { return s.db }

// millis rounds up, so that a short time does not become none.
func millis(d time.Duration) int64 {
	if d <= 0 {
		return 0
	}
	return int64((d-1)/time.Millisecond) + 1
}

func checkName(what, name string) error {
	if name == "" {
		return fmt.Errorf("the %s has no name", what)
	}
	return checkText(what, name)
}

func checkText(what, text string) error {
	switch {
	case len(text) > MaxName:
		return fmt.Errorf("%s %.40q has %d bytes, over the limit of %d", what, text, len(text), MaxName)
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return fmt.Errorf("%s %q is not text", what, text)
	}
	return nil
}

func checkLimit(n int) error {
	if n < 1 || n > MaxBatch {
		return fmt.Errorf("a batch has from 1 to %d messages, not %d", MaxBatch, n)
	}
	return nil
}

// asCause makes any error's text fit to be stored.
func asCause(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxCause)], "\x00", "?"), "?")
}

func duration(ms int64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}
