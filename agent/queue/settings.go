package queue

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/params"
)

// Settings are a queue's keys in a society file. A zero value stands for the default.
type Settings struct {
	// Durable keeps the work in the society's database. It cannot change while the queue runs.
	Durable bool `json:"durable,omitempty"`

	// Attempts is how often work may fail before it is dead: 5, and up to 1,000.
	Attempts int `json:"attempts,omitempty"`
	// Backoff is the wait after a first failure, 100ms. It doubles with each further
	// one, up to MaxBackoff, 30s.
	Backoff    time.Duration `json:"backoff,omitempty"`
	MaxBackoff time.Duration `json:"max_backoff,omitempty"`
	// Timeout is how long a consumer may take over one message before that counts as
	// failed, and its work goes to others. By default there is no limit.
	Timeout time.Duration `json:"timeout,omitempty"`
	// TTL makes work dead that has not begun this long after the queue took it. By
	// default there is no limit.
	TTL time.Duration `json:"ttl,omitempty"`

	// Messages and Bytes bound the unfinished work: 100,000, and half of the node's
	// limits.message, or 256MiB if it is durable.
	Messages int  `json:"messages,omitempty"`
	Bytes    Size `json:"bytes,omitempty"`
	// Full says what becomes of more. The default is [Wait].
	Full Overflow `json:"full,omitempty"`

	// DeadMessages and DeadBytes bound the dead work: 10,000, and an eighth of
	// limits.message, or 64MiB. The oldest beyond them joins the node's dead letters.
	DeadMessages int  `json:"dead_messages,omitempty"`
	DeadBytes    Size `json:"dead_bytes,omitempty"`
}

// Size is a number of bytes, an int64. A society file writes it such as 64MiB.
type Size = params.Size

// Overflow is what a full queue does with a message.
type Overflow string

// The choices.
const (
	Wait   Overflow = "wait"   // leave it with its sender, who is slowed down
	Drop   Overflow = "drop"   // count it; only a request is failed
	Return Overflow = "return" // return it with agent.ErrFull
)

const (
	maxAttempts = 1000
	maxMessages = 10_000_000
	maxSize     = 1 << 40
	maxTime     = 10 * 365 * 24 * time.Hour
)

// Check says what is wrong with the settings. Each line begins with a key.
func (s Settings) Check() error {
	errs := []error{
		within("attempts", s.Attempts, maxAttempts),
		within("backoff", s.Backoff, maxTime),
		within("max_backoff", s.MaxBackoff, maxTime),
		within("timeout", s.Timeout, maxTime),
		within("ttl", s.TTL, maxTime),
		within("messages", s.Messages, maxMessages),
		within("bytes", s.Bytes, maxSize),
		within("dead_messages", s.DeadMessages, maxMessages),
		within("dead_bytes", s.DeadBytes, maxSize),
	}
	if s.MaxBackoff > 0 && s.MaxBackoff < s.Backoff {
		errs = append(errs, fmt.Errorf("max_backoff: %v is less than the backoff of %v", s.MaxBackoff, s.Backoff))
	}
	if s.Full != "" && s.Full != Wait && s.Full != Drop && s.Full != Return {
		errs = append(errs, fmt.Errorf("full: %.40q is not a choice; write wait, drop or return", s.Full))
	}
	return errors.Join(errs...)
}

func within[T ~int | ~int64](key string, value, most T) error {
	if value < 0 || value > most {
		return fmt.Errorf("%s: %v is out of range; write up to %v, or 0 for the default", key, value, most)
	}
	return nil
}

// Resolve returns the settings with their defaults, for a node whose limits.message
// is limit. A memory queue moves as one message, so Bytes and DeadBytes together may
// be seven eighths of that. With more, it returns an error and their defaults.
func (s Settings) Resolve(limit Size) (Settings, error) {
	s.Attempts, s.Full = cmp.Or(s.Attempts, 5), cmp.Or(s.Full, Wait)
	s.Messages, s.DeadMessages = cmp.Or(s.Messages, 100_000), cmp.Or(s.DeadMessages, 10_000)
	s.Backoff = cmp.Or(s.Backoff, 100*time.Millisecond)
	s.MaxBackoff = cmp.Or(s.MaxBackoff, max(s.Backoff, 30*time.Second))
	if s.Durable {
		s.Bytes, s.DeadBytes = cmp.Or(s.Bytes, 256<<20), cmp.Or(s.DeadBytes, 64<<20)
		return s, nil
	}
	key := "bytes"
	if s.Bytes == 0 {
		key = "dead_bytes"
	}
	s.Bytes, s.DeadBytes = cmp.Or(s.Bytes, limit/2), cmp.Or(s.DeadBytes, limit/8)
	if s.Bytes+s.DeadBytes <= limit/8*7 {
		return s, nil
	}
	err := fmt.Errorf("%s: with %v of work and %v of dead work the queue could not move; "+
		"keep them within seven eighths of limits.message (%v), raise that, or make it durable", key, s.Bytes, s.DeadBytes, limit)
	s.Bytes, s.DeadBytes = limit/2, limit/8
	return s, err
}
