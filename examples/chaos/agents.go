package main

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"time"

	"github.com/rove-agents/rove/agent"
)

var kinds = []agent.Kind{
	agent.NewKind[Sender]("sender", Numbered{}, Beat{}, Finish{}),
	agent.NewKind[Receiver]("receiver", Numbered{}),
}

type (
	// Numbered is the N-th message from one life of a sender to one receiver.
	Numbered struct{ Life, N uint64 }
	// Beat is a sender's timer.
	Beat struct{}
	// Finish ends a sender's streams. It is answered once all that was sent has been handled.
	Finish struct{}
)

// Diary is an agent's account of itself. Each line is written at once to standard
// output, where it outlives a kill. Its numbers are state, so they expose a move
// that copies an agent, or takes it back in time.
type Diary struct{ Life, Lines uint64 }

func (d *Diary) write(ctx *agent.Context, r record) error {
	if r.What == born {
		d.Life = rand.Uint64()
	}
	d.Lines++
	r.Agent, r.Life, r.Line, r.Time = ctx.Name(), d.Life, d.Lines, time.Now()
	return json.NewEncoder(os.Stdout).Encode(r)
}

// Sender streams to each of its receivers.
type Sender struct {
	To []string

	Diary    Diary
	Sent     map[string]uint64
	Finished bool
	Flushes  map[agent.ID]agent.Caller
}

// Receive implements [agent.Agent].
func (s *Sender) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		s.Sent, s.Flushes = map[string]uint64{}, map[agent.ID]agent.Caller{}
		ctx.After(0, Beat{})
		return s.Diary.write(ctx, record{What: born})
	case Beat:
		return s.beat(ctx)
	case agent.Undeliverable:
		lost, _ := m.Message.(Numbered)
		return s.Diary.write(ctx, record{What: returned, Peer: m.To, N: lost.N, Cause: m.Err.Error()})
	case Finish:
		s.Finished = true
		s.Flushes[ctx.Flush()] = ctx.Caller()
	case agent.Response:
		for to, n := range s.Sent {
			if err := s.Diary.write(ctx, record{What: flushed, Peer: to, N: n}); err != nil {
				return err
			}
		}
		return ctx.ReplyTo(s.Flushes[m.ID], true)
	}
	return nil
}

func (s *Sender) beat(ctx *agent.Context) error {
	if s.Finished {
		return nil
	}
	ctx.After(10*time.Millisecond, Beat{})
	for range 3 {
		for _, to := range s.To {
			if err := ctx.Send(to, Numbered{s.Diary.Life, s.Sent[to] + 1}); err != nil {
				return err
			}
			s.Sent[to]++
		}
	}
	return nil
}

// Receiver notes every message that it handles.
type Receiver struct{ Diary Diary }

// Receive implements [agent.Agent].
func (r *Receiver) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		return r.Diary.write(ctx, record{What: born})
	case Numbered:
		return r.Diary.write(ctx, record{What: handled, Peer: ctx.Sender(), PeerLife: m.Life, N: m.N})
	}
	return nil
}
