package observe

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

// looks is how often the channels are looked at within the time allowed, which
// makes a warning at most a fifth of that time late.
const looks = 10

type verificationSettings struct {
	// After is how long a message may be pending; 10 s by default.
	After time.Duration `json:"after"`
}

func (s verificationSettings) Check() error {
	return stock.Within("after", s.After, 100*time.Millisecond, 24*time.Hour)
}

type verificationReport struct {
	Warnings uint64 `json:"warnings"`
	// Total is how many channels are overdue now, and Overdue the oldest of them.
	Total   int       `json:"total"`
	Overdue []overdue `json:"overdue"`
}

type overdue struct {
	From     string    `json:"from"`
	To       string    `json:"to"`
	Node     string    `json:"node"`
	Messages int       `json:"messages"`
	Since    time.Time `json:"since"`
}

// verification does nothing for each message. It notes now and then how far each
// busy channel has been filled, and so knows the least age of its oldest message.
type verification struct {
	after    time.Duration
	registry mts.Registry
	logger   *slog.Logger

	mu       sync.Mutex
	channels map[channelID]*watched // those that had messages at the last look
	warnings uint64
}

type channelID struct {
	incarnation uint64
	to          string
}

type watched struct {
	mts.Pending
	marks   []mark
	since   time.Time // of the first overdue message, while there is one
	failure string    // of the last that failed meanwhile
}

// mark says that the messages up to newest had been sent by then.
type mark struct {
	at     time.Time
	newest uint64
}

func newVerification(s verificationSettings, env mts.Env) (mts.Aspect, error) {
	v := &verification{after: cmp.Or(s.After, 10*time.Second), registry: env.Registry, logger: env.Logger}
	return mts.Aspect{Pace: mts.Prompt, Failed: v.failed, Report: v.report, Close: stock.Repeat(v.after/looks, v.look)}, nil
}

func (v *verification) failed(_ mts.Agent, e *mts.Envelope, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if w := v.channels[channelID{e.Channel.Incarnation, e.Channel.To}]; w != nil && !w.since.IsZero() {
		w.failure = shortened(err.Error(), maxErrorText)
	}
}

func (v *verification) look() {
	late, over := v.update(v.registry.Pending(), time.Now())
	for _, w := range late[:min(len(late), maxListed)] {
		v.logger.Warn("a message is overdue", append(w.describe(), "pending", w.Messages)...)
	}
	running := map[string]bool{}
	if len(over) > 0 {
		for _, a := range v.registry.Agents() {
			running[a.Name()] = true
		}
	}
	for _, w := range over[:min(len(over), maxListed)] {
		switch {
		case w.failure != "":
			v.logger.Warn("overdue messages have failed", append(w.describe(), "error", w.failure)...)
		case running[w.From]:
			v.logger.Info("overdue messages got through", w.describe()...)
		default:
			v.logger.Info("overdue messages are no longer on this node, nor is their sender", w.describe()...)
		}
	}
	if len(late) > maxListed || len(over) > maxListed {
		v.logger.Warn("too many channels to list", "overdue", len(late), "ended", len(over))
	}
}

func (w *watched) describe() []any {
	return []any{"from", w.From, "to", w.To, "at", w.Node, "waited", time.Since(w.since).Round(time.Millisecond)}
}

// update returns the channels that have become overdue, and those that no longer are.
func (v *verification) update(pending []mts.Pending, now time.Time) (late, over []watched) {
	v.mu.Lock()
	defer v.mu.Unlock()
	busy := make(map[channelID]*watched, len(pending))
	for _, p := range pending {
		if !concerns("", p.From, p.To) {
			continue
		}
		id := channelID{p.Incarnation, p.To}
		w := cmp.Or(v.channels[id], new(watched))
		delete(v.channels, id)
		busy[id] = w
		switch isLate := w.update(p, now, v.after); {
		case isLate && w.since.IsZero():
			w.since = w.marks[0].at
			late = append(late, *w)
		case !isLate && !w.since.IsZero():
			over = append(over, *w)
			w.since, w.failure = time.Time{}, ""
		}
	}
	for _, w := range v.channels {
		if !w.since.IsZero() {
			over = append(over, *w)
		}
	}
	v.channels = busy
	v.warnings += uint64(len(late))
	return late, over
}

// update reports whether the channel has a message that is at least so old.
func (w *watched) update(p mts.Pending, now time.Time, age time.Duration) bool {
	w.Pending = p
	w.marks = slices.DeleteFunc(w.marks, func(m mark) bool { return m.newest < p.Oldest })
	if len(w.marks) == 0 || w.marks[len(w.marks)-1].newest < p.Newest {
		w.marks = append(w.marks, mark{now, p.Newest})
	}
	for len(w.marks) > 1 && now.Sub(w.marks[1].at) >= age {
		w.marks = w.marks[1:] // the later one covers its messages
	}
	return now.Sub(w.marks[0].at) >= age
}

func (v *verification) report() any {
	v.mu.Lock()
	defer v.mu.Unlock()
	all := []overdue{}
	for _, w := range v.channels {
		if !w.since.IsZero() {
			all = append(all, overdue{w.From, w.To, w.Node, w.Messages, w.since})
		}
	}
	slices.SortFunc(all, func(a, b overdue) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return verificationReport{v.warnings, len(all), all[:min(len(all), maxListed)]}
}
