// Package backoff says how long to wait before another attempt.
package backoff

import "time"

// After returns the wait after so many failures in a row. It is first after one, and
// doubles with each further one, up to most.
func After(failures int, first, most time.Duration) time.Duration {
	wait := first
	for ; failures > 1 && wait < most; failures-- {
		wait *= 2
	}
	return min(wait, most)
}
