package debug

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

// maxScrambling is how many messages may wait to be shuffled. More are lost, as on
// a link that is full, and their senders repeat them.
const maxScrambling = 1 << 18

type scrambleSettings struct {
	// Seed fixes the shuffles. By default it is random, and the report has it.
	Seed uint32 `json:"seed"`
	// Window is how many of a channel's messages are shuffled together; 16 by default.
	Window int `json:"window"`
	// Delay is how long messages are gathered; 5 ms by default.
	Delay time.Duration `json:"delay"`
}

func (s scrambleSettings) Check() error {
	if s.Window != 0 && (s.Window < 2 || s.Window > 1024) {
		return fmt.Errorf("window: it must be from 2 to 1024, and is %d", s.Window)
	}
	if s.Delay < 0 || s.Delay > time.Second {
		return fmt.Errorf("delay: it must be above 0 and at most 1s, and is %v", s.Delay)
	}
	return nil
}

type scrambleReport struct {
	Seed     uint32 `json:"seed"`
	Messages uint64 `json:"messages"`
	// Reordered went to their link after a later one of their channel.
	Reordered uint64 `json:"reordered"`
}

// scramble takes frames apart, and forwards their messages one by one, shuffled.
type scramble struct {
	scrambleSettings
	random              *rand.Rand // the goroutine's
	due, done           chan struct{}
	running             sync.WaitGroup
	messages, reordered atomic.Uint64

	mu      sync.Mutex
	runs    [][]piece // one for each channel, in the order in which they began
	runOf   map[*mts.Channel]int
	waiting int
	closed  bool
}

// piece is a frame of one message.
type piece struct {
	mts.Frame
	next mts.DestinationLink
}

func newScramble(set scrambleSettings, _ mts.Env) (mts.Aspect, error) {
	set = scrambleSettings{cmp.Or(set.Seed, rand.Uint32(), 1), cmp.Or(set.Window, 16), cmp.Or(set.Delay, 5*time.Millisecond)}
	s := &scramble{
		scrambleSettings: set, random: rand.New(rand.NewPCG(uint64(set.Seed), 0)),
		due: make(chan struct{}, 1), done: make(chan struct{}), runOf: map[*mts.Channel]int{},
	}
	s.running.Go(s.run)
	return mts.Aspect{
		Pace: mts.Prompt, DestinationLink: s.destinationLink, Close: s.close,
		Report: func() any { return scrambleReport{set.Seed, s.messages.Load(), s.reordered.Load()} },
	}, nil
}

func (s *scramble) destinationLink(receiver, _, _ string, next mts.DestinationLink) mts.DestinationLink {
	if mts.IsControl(receiver) {
		return next
	}
	return mts.Forwarding(next, func(f *mts.Frame) {
		if len(f.Envelopes) == 0 || !s.take(f, next) {
			next.Forward(f)
		}
	})
}

// take reports false once the aspect has been closed.
func (s *scramble) take(f *mts.Frame, next mts.DestinationLink) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.waiting >= maxScrambling {
		return !s.closed
	}
	run, ok := s.runOf[f.Channel]
	if !ok {
		run = len(s.runs)
		s.runs, s.runOf[f.Channel] = append(s.runs, nil), run
	}
	for _, e := range f.Envelopes {
		p := piece{*f, next}
		p.First, p.Envelopes = e.Seq, []*mts.Envelope{e}
		s.runs[run] = append(s.runs[run], p)
	}
	s.waiting += len(f.Envelopes)
	select {
	case s.due <- struct{}{}:
	default:
	}
	return true
}

func (s *scramble) run() {
	defer s.flush()
	for {
		select {
		case <-s.due:
		case <-s.done:
			return
		}
		select {
		case <-time.After(s.Delay):
			s.flush()
		case <-s.done:
			return
		}
	}
}

func (s *scramble) flush() {
	s.mu.Lock()
	runs := s.runs
	s.runs, s.runOf, s.waiting = nil, map[*mts.Channel]int{}, 0
	s.mu.Unlock()
	for _, run := range runs {
		for window := range slices.Chunk(run, s.Window) {
			s.random.Shuffle(len(window), func(i, j int) { window[i], window[j] = window[j], window[i] })
			var highest uint64
			for _, p := range window {
				if s.messages.Add(1); p.First < highest {
					s.reordered.Add(1)
				}
				highest = max(highest, p.First)
				p.next.Forward(&p.Frame)
			}
		}
	}
}

func (s *scramble) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	close(s.done)
	s.running.Wait()
}
