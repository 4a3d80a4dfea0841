// Package builtin has the aspects that are always on: "sequence", "timeout" and
// "multicast". Their work is part of the stations, inside every other aspect, and
// a society file lists them only to set their parameters.
package builtin

import (
	"cmp"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

// Plugins returns the three.
func Plugins() []mts.Plugin[mts.Aspect] {
	return []mts.Plugin[mts.Aspect]{
		mts.NewPlugin("sequence", sequence), mts.NewPlugin("timeout", timeout), mts.NewPlugin("multicast", multicast),
	}
}

type sequenceSettings struct {
	// Window is how many bytes of a channel may be unacknowledged in transit.
	Window mts.Size `json:"window"`
	// Early is how many messages a receiver keeps beyond a gap.
	Early int `json:"early"`
}

func sequence(s sequenceSettings, _ mts.Env) (mts.Aspect, error) {
	return mts.Aspect{Limits: func(l *mts.Limits) { l.Window, l.Early = int(s.Window), s.Early }}, nil
}

func (s sequenceSettings) Check() error {
	return cmp.Or(stock.Within("window", s.Window, 1, 8<<20), stock.Within("early", s.Early, 1, 1<<20))
}

type timeoutSettings struct {
	// Deadline is given to each message that has none.
	Deadline time.Duration `json:"deadline"`
	// Grace is how long mail waits for an unknown name, in place of limits.grace.
	Grace time.Duration `json:"grace"`
}

func timeout(s timeoutSettings, _ mts.Env) (mts.Aspect, error) {
	return mts.Aspect{Limits: func(l *mts.Limits) { l.Deadline, l.Grace = s.Deadline, cmp.Or(s.Grace, l.Grace) }}, nil
}

func (s timeoutSettings) Check() error {
	const year = 365 * 24 * time.Hour
	return cmp.Or(stock.Within("deadline", s.Deadline, time.Millisecond, year), stock.Within("grace", s.Grace, time.Millisecond, year))
}

type multicastSettings struct {
	// Receivers is the most that one multicast may have.
	Receivers int `json:"receivers"`
}

func multicast(s multicastSettings, _ mts.Env) (mts.Aspect, error) {
	return mts.Aspect{Limits: func(l *mts.Limits) { l.Fanout = s.Receivers }}, nil
}

func (s multicastSettings) Check() error {
	return stock.Within("receivers", s.Receivers, 1, 100_000_000)
}
