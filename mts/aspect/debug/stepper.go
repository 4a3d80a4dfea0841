package debug

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

const (
	// maxMarked is how many receivers can be named as held, or as released.
	maxMarked = 1024
	// maxHeldBytes is above what a node's channels take by default. It bounds the
	// messages that have left them unnoticed; beyond it the oldest go on.
	maxHeldBytes = 256 << 20
	pruneEvery   = time.Second
)

type stepperSettings struct {
	// Hold names the receivers that are held from the start, and All holds every one.
	Hold []string `json:"hold"`
	All  bool     `json:"all"`
}

func (s stepperSettings) Check() error {
	switch {
	case s.All && len(s.Hold) > 0:
		return errors.New("set either hold or all")
	case len(s.Hold) > maxMarked:
		return fmt.Errorf("hold: it has %d names, and the limit is %d", len(s.Hold), maxMarked)
	case slices.Contains(s.Hold, "") || slices.ContainsFunc(s.Hold, mts.IsControl):
		return errors.New("hold: a name is empty, or is that of a node's control agent")
	}
	return nil
}

// stepper keeps messages from their DestinationQueue. They stay in their channels
// meanwhile, so they count against its limits, expire, and move with their sender.
type stepper struct {
	node        string
	registry    mts.Registry
	stopPruning func()

	mu         sync.Mutex
	all        bool
	marked     map[string]bool // the exceptions to all
	held       []held          // oldest first
	bytes      int
	taken      uint64
	overflowed uint64
	closed     bool
}

type held struct {
	*mts.Envelope
	next   mts.DestinationQueue
	number uint64
	since  time.Time
}

func newStepper(set stepperSettings, env mts.Env) (mts.Aspect, error) {
	s := &stepper{node: env.Node, registry: env.Registry, all: set.All, marked: map[string]bool{}}
	for _, name := range set.Hold {
		s.marked[name] = true
	}
	s.addRoutes(env.Routes)
	s.stopPruning = stock.Repeat(pruneEvery, s.prune)
	return mts.Aspect{Pace: mts.Prompt, DestinationQueue: s.destinationQueue, Report: func() any { return s.state("", 0) }, Close: s.close}, nil
}

func (s *stepper) destinationQueue(receiver string, next mts.DestinationQueue) mts.DestinationQueue {
	if mts.IsControl(receiver) {
		return next
	}
	return mts.BatchFunc(func(batch []*mts.Envelope) {
		s.mu.Lock()
		if s.closed || s.all == s.marked[receiver] {
			s.mu.Unlock()
			next.Dispatch(batch)
			return
		}
		var going []held
		for _, e := range batch {
			s.taken++
			if h := (held{e, next, s.taken, time.Now()}); mts.IsControl(e.Channel.From) {
				going = append(going, h)
			} else {
				s.held, s.bytes = append(s.held, h), s.bytes+e.Size()
			}
		}
		for s.bytes > maxHeldBytes && len(s.held) > 1 {
			going, s.bytes = append(going, s.held[0]), s.bytes-s.held[0].Size()
			s.held[0], s.held = held{}, s.held[1:]
			s.overflowed++
		}
		s.mu.Unlock()
		passOn(going)
	})
}

// passOn needs no lock: a channel transmits in order, however its messages get here.
func passOn(going []held) {
	for _, h := range going {
		h.next.Dispatch([]*mts.Envelope{h.Envelope})
	}
}

// set begins or ends the holding of a receiver, or for "" of all.
func (s *stepper) set(receiver string, hold bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case mts.IsControl(receiver):
		return fmt.Errorf("%.200q is a node's control agent, which is never held", receiver)
	case receiver == "":
		s.all = hold
		clear(s.marked)
	case hold == s.all:
		delete(s.marked, receiver)
	case len(s.marked) == maxMarked && !s.marked[receiver]:
		return fmt.Errorf("%d receivers are named already, which is the limit", maxMarked)
	default:
		s.marked[receiver] = true
	}
	return nil
}

// let passes on the messages that goes picks, which it calls under the lock, oldest first.
func (s *stepper) let(goes func(held) bool) int {
	var going []held
	s.mu.Lock()
	s.held = slices.DeleteFunc(s.held, func(h held) bool {
		if !goes(h) {
			return false
		}
		going, s.bytes = append(going, h), s.bytes-h.Size()
		return true
	})
	if len(s.held) == 0 {
		s.held = nil
	}
	s.mu.Unlock()
	passOn(going)
	return len(going)
}

func (s *stepper) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stopPruning()
	s.let(func(held) bool { return true })
}

// prune lets go of what has expired, been withdrawn, or moved away with its sender.
// Passing such a message on does nothing.
func (s *stepper) prune() {
	s.mu.Lock()
	last, idle := s.taken, len(s.held) == 0
	s.mu.Unlock()
	if idle {
		return
	}
	type channel struct {
		incarnation uint64
		to          string
	}
	oldest, now := map[channel]uint64{}, time.Now().UnixNano()
	for _, p := range s.registry.Pending() {
		oldest[channel{p.Incarnation, p.To}] = p.Oldest
	}
	s.let(func(h held) bool {
		low, busy := oldest[channel{h.Channel.Incarnation, h.Channel.To}]
		deadline := h.Header().Deadline
		return h.number <= last && (!busy || h.Seq < low || deadline != 0 && deadline+int64(pruneEvery) < now)
	})
}
