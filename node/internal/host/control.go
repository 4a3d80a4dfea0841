package host

import (
	"errors"
	"time"

	"github.com/rove-agents/rove/internal/clock"
)

// These run work on the control agent, or off it.

// do runs task on the control agent.
func (h *Host) do(task func()) { h.control.post(task) }

// later runs task on the control agent after d.
func (h *Host) later(d time.Duration, task func()) clock.Timer {
	return h.cfg.Clock.AfterFunc(d, func() { h.do(task) })
}

var errWorkExited = errors.New("its goroutine ended early")

// offControl runs work that may block, and then gives its result to the control agent.
func (h *Host) offControl(work func() error, then func(error)) {
	h.cfg.Runtime.Background(func() {
		err := errWorkExited
		defer h.do(func() { then(err) })
		err = work()
	})
}

// Turn calls done once the control agent has come to all that it was given before.
func (h *Host) Turn(done func(error)) { h.do(func() { done(nil) }) }

// pollEvery is how often a start, a drain or a shutdown looks at what it waits for.
const pollEvery = 5 * time.Millisecond

// until calls next once met says so, or after limit.
func (h *Host) until(limit time.Duration, met func() bool, next func()) {
	end := h.cfg.Clock.Now().Add(limit)
	var look func()
	look = func() {
		if met() || !h.cfg.Clock.Now().Before(end) {
			next()
		} else {
			h.later(pollEvery, look)
		}
	}
	look()
}
