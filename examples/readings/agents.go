package main

import (
	"fmt"
	"os"
	"time"

	"github.com/rove-agents/rove/agent"
)

var kinds = []agent.Kind{
	agent.NewKind[Instrument]("instrument", Measure{}, Reading{}),
	agent.NewKind[Recorder]("recorder", Reading{}, Ready{}, Report{}, Account{}),
	agent.NewKind[Analyser]("analyser", Reading{}, Ready{}, Report{}, Account{}),
}

type (
	// Reading is the N-th of an instrument, from 1.
	Reading struct {
		N     int
		Value float64
	}
	// Measure asks an instrument for its readings up to the N-th, and is answered once all have been handled.
	Measure struct{ N int }
	// Ready is answered once every node knows what the agent subscribes to.
	Ready struct{}
	// Report is the survey's question, and Account its answer.
	Report  struct{}
	Account struct {
		Node          string
		Seen, Dropped int
		Sum           float64
		// Last has the number of the last reading on each topic.
		Last map[string]int
	}
)

// Instrument publishes readings, and knows nothing of who wants them.
type Instrument struct {
	Topic   agent.Topic[Reading]
	Taken   int
	Waiting agent.Caller
}

// Receive implements [agent.Agent].
func (i *Instrument) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		return ctx.Offer(string(i.Topic))
	case Measure:
		for i.Taken < m.N {
			i.Taken++
			if err := i.Topic.Publish(ctx, Reading{i.Taken, float64(i.Taken % 100)}); err != nil {
				return err
			}
		}
		i.Waiting = ctx.Caller()
		ctx.Flush()
	case agent.Response:
		return ctx.ReplyTo(i.Waiting, i.Taken)
	}
	return nil
}

// Analyser adds up readings. Its subscriptions and its account follow it when it moves.
type Analyser struct {
	Pattern string
	// Latest, if set, makes it miss readings rather than slow the instruments.
	Latest int
	// Pace is how long its analysis of a hundred readings takes.
	Pace time.Duration

	Account Account
	Waiting agent.Caller
}

// Receive implements [agent.Agent].
func (a *Analyser) Receive(ctx *agent.Context, msg any) (err error) {
	switch m := msg.(type) {
	case agent.Started:
		a.Account.Last = map[string]int{}
		if err := ctx.Subscribe(reportTopic); err != nil {
			return err
		} else if a.Latest > 0 {
			return ctx.Subscribe(a.Pattern, agent.KeepLatest(a.Latest))
		}
		return ctx.Subscribe(a.Pattern)
	case Ready:
		a.Waiting = ctx.Caller()
		_, err = ctx.Announce()
	case agent.Response:
		return ctx.ReplyTo(a.Waiting, m.Err == nil)
	case Reading:
		if last := a.Account.Last[ctx.Topic()]; m.N <= last {
			return fmt.Errorf("reading %d on %s came after %d", m.N, ctx.Topic(), last)
		}
		a.Account.Last[ctx.Topic()] = m.N
		a.Account.Sum += m.Value
		if a.Account.Seen++; a.Account.Seen%100 == 0 {
			time.Sleep(a.Pace)
		}
	case agent.Dropped:
		a.Account.Dropped += m.Count
	case Report:
		a.Account.Node = ctx.Node()
		return ctx.Reply(a.Account)
	}
	return err
}

// Recorder is an analyser that also writes a line for each reading.
type Recorder struct {
	Analyser
	Path string
	file *os.File `rove:"-"`
}

// Receive implements [agent.Agent].
func (r *Recorder) Receive(ctx *agent.Context, msg any) (err error) {
	if m, ok := msg.(Reading); ok {
		if r.file == nil {
			if r.file, err = os.OpenFile(r.Path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err != nil {
				return err
			}
		}
		if _, err := fmt.Fprintf(r.file, "%s,%d,%g\n", ctx.Topic(), m.N, m.Value); err != nil {
			return err
		}
	}
	return r.Analyser.Receive(ctx, msg)
}

// Release implements [agent.Releaser].
func (r *Recorder) Release() { _ = r.file.Close() } // each write has been checked
