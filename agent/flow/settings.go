package flow

import (
	"errors"
	"fmt"
	"time"
)

// Settings say how one node runs an endpoint. They are for each of its stages, and
// 0 stands for the default.
type Settings struct {
	// Stopped keeps the node from taking more of its messages. They wait, or go to other
	// nodes. It is a pointer so that a node's false can override the program's true.
	Stopped *bool `json:"stopped,omitempty"`

	// Workers is how many messages run at once: 8, or 1 for a subscription, and up to 10,000.
	Workers int `json:"workers,omitempty"`
	// Reserved is how many more run if they are [Interactive]: a quarter of Workers, at least 1.
	Reserved int `json:"reserved,omitempty"`

	// Attempts is how often a message may fail before it is dead: 6, and up to 1,000.
	Attempts int `json:"attempts,omitempty"`
	// Backoff is the wait after a first failure, 500ms. It doubles with each further
	// one, up to MaxBackoff, 30s.
	Backoff    time.Duration `json:"backoff,omitempty"`
	MaxBackoff time.Duration `json:"max_backoff,omitempty"`

	// Lease is how long a node that is silent, and that gossip has not found failed,
	// keeps its messages: 30s, and at least 1s. A stage may run for longer.
	Lease time.Duration `json:"lease,omitempty"`
}

// Check says what is wrong with the settings. Each line begins with a key.
func (s Settings) Check() error {
	errs := []error{
		within("workers", s.Workers, 1, 10_000),
		within("reserved", s.Reserved, 1, 10_000),
		within("attempts", s.Attempts, 1, 1000),
		within("backoff", s.Backoff, time.Millisecond, 24*time.Hour),
		within("max_backoff", s.MaxBackoff, time.Millisecond, 24*time.Hour),
		within("lease", s.Lease, time.Second, 24*time.Hour),
	}
	if s.MaxBackoff > 0 && s.MaxBackoff < s.Backoff {
		errs = append(errs, fmt.Errorf("max_backoff: %v is less than the backoff of %v", s.MaxBackoff, s.Backoff))
	}
	return errors.Join(errs...)
}

func within[T ~int | ~int64](key string, value, least, most T) error {
	if value != 0 && (value < least || value > most) {
		return fmt.Errorf("%s: %v is out of range; write from %v to %v, or 0 for the default", key, value, least, most)
	}
	return nil
}
