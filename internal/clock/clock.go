// Package clock is the protocols' only source of time, so that a simulation
// can run them on a clock of its own.
package clock

import "time"

// Clock tells the time and runs functions later.
type Clock interface {
	Now() time.Time
	// AfterFunc runs f once d has passed, never inside the call.
	AfterFunc(d time.Duration, f func()) Timer
}

// Timer is a pending call of [Clock.AfterFunc].
type Timer interface {
	// Stop reports whether it prevented the call.
	Stop() bool
}

// System is the clock of package time.
type System struct{}

// Now returns [time.Now].
func (System) Now() time.Time { return time.Now() }

// AfterFunc calls [time.AfterFunc].
func (System) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
