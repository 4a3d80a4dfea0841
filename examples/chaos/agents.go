package main

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rove-agents/rove/agent"
)

var kinds = []agent.Kind{
	agent.NewKind[Sender]("sender", Numbered{}, News{}, Job{}, Beat{}, Finish{}),
	agent.NewKind[Receiver]("receiver", Numbered{}, News{}, Job{}, Announce{}),
}

type (
	// Numbered is the N-th message from one life of a sender to one receiver.
	// Its Mark is random, and the next repeats it as After. That exposes a durable
	// sender that let a message go, and then went back to before it.
	Numbered struct{ Life, N, Mark, After uint64 }
	// Beat is a sender's timer.
	Beat struct{}
	// Finish ends a sender's streams. It is answered once all that was sent has been handled.
	Finish struct{}
)

// Sender streams to each of its receivers, to a topic and to the queues.
type Sender struct {
	To []string

	Diary    Diary
	Last     map[string]Numbered // by receiver
	News     News                // the last
	Jobs     uint64
	Finished bool
	Flushes  map[agent.ID]agent.Caller
}

// Receive implements [agent.Agent].
func (s *Sender) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		s.Last, s.Flushes = map[string]Numbered{}, map[agent.ID]agent.Caller{}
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
		for to, last := range s.Last {
			if err := s.Diary.write(ctx, record{What: flushed, Peer: to, N: last.N}); err != nil {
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
			next := Numbered{Life: s.Diary.Life, N: s.Last[to].N + 1, Mark: rand.Uint64(), After: s.Last[to].Mark}
			if err := ctx.Send(to, next); err != nil {
				return err
			}
			s.Last[to] = next
		}
	}
	return errors.Join(s.publish(ctx), s.giveWork(ctx))
}

// Receiver notes every message that it handles.
type Receiver struct {
	Diary  Diary
	Reader Reader
}

// Receive implements [agent.Agent].
func (r *Receiver) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		err := errors.Join(r.Diary.write(ctx, record{What: born}), r.Reader.subscribe(ctx))
		if !r.Diary.Durable {
			err = errors.Join(err, listen(ctx))
		}
		return err
	case Announce:
		return r.Reader.announce(ctx)
	case agent.Response:
		r.Reader.announced(ctx, m.Err)
	case News:
		if err := r.Reader.read(m); err != nil {
			return r.Diary.write(ctx, record{What: misread, Peer: ctx.Sender(), Cause: err.Error()})
		}
	case Job:
		return r.work(ctx, m)
	case Numbered:
		return r.Diary.write(ctx, record{What: handled, Peer: ctx.Sender(), PeerLife: m.Life, N: m.N, Mark: m.Mark, After: m.After})
	}
	return nil
}
