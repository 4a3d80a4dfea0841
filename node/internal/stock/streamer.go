package stock

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rove-agents/rove/agent"
)

const (
	burstEvery = 5 * time.Millisecond
	// catchUp is the longest delay that a streamer makes up for.
	catchUp = 100 * time.Millisecond
)

type (
	numbered struct{ Stream, N uint64 }
	// halt ends a stream, and is answered with halted.
	halt   struct{}
	halted struct{ Stream, Sent uint64 }
)

// streamer sends numbered messages at a steady rate.
type streamer struct {
	To string
	// Rate is in messages a second; 1,000 if 0.
	Rate uint32

	// Stream tells this life's numbers from those of an earlier one.
	Stream, Sent uint64
	// Due is when the next message should go.
	Due    time.Time
	Halted bool
}

func (s *streamer) Receive(ctx *agent.Context, msg any) error {
	switch msg.(type) {
	case agent.Started:
		if s.To == "" {
			return errors.New("a streamer needs the parameter To")
		}
		s.Stream, s.Due = rand.Uint64(), time.Now()
		return s.burst(ctx)
	case tick:
		return s.burst(ctx)
	case halt:
		s.Halted = true
		return ctx.Reply(halted{s.Stream, s.Sent})
	}
	return nil
}

func (s *streamer) burst(ctx *agent.Context) error {
	if s.Halted {
		return nil
	}
	ctx.After(burstEvery, tick{})
	now, gap := time.Now(), max(1, time.Second/time.Duration(cmp.Or(s.Rate, 1000)))
	if now.Sub(s.Due) > catchUp {
		s.Due = now.Add(-catchUp)
	}
	for ; s.Due.Before(now); s.Due = s.Due.Add(gap) {
		if err := ctx.Send(s.To, numbered{s.Stream, s.Sent + 1}); errors.Is(err, agent.ErrFull) {
			break
		} else if err != nil {
			return err
		}
		s.Sent++
	}
	return nil
}
