package stock

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
)

// round says that its sender has reached a round.
type round struct {
	N uint64
	// Fresh asks for the receiver's round, which an earlier life may have been told.
	Fresh bool
}

// mesh tells its targets of each round that it enters, and enters the next when
// all of them have reached this one. Each target must name it in turn.
type mesh struct {
	// Targets may include the agent itself, so that a whole count can share one list.
	Targets []string
	// Delay is the pause between two rounds.
	Delay time.Duration
	// Rounds is how many to complete; 0 is no limit.
	Rounds uint64

	Round, Completed uint64
	Heard            map[string]uint64
}

func (m *mesh) Receive(ctx *agent.Context, msg any) error {
	switch msg := msg.(type) {
	case agent.Started:
		m.Targets = slices.DeleteFunc(m.Targets, func(name string) bool { return name == ctx.Name() })
		m.Heard = map[string]uint64{}
		return m.enter(ctx)
	case tick:
		return m.enter(ctx)
	case round:
		m.Heard[ctx.Sender()] = msg.N
		m.complete(ctx)
		if msg.Fresh {
			return ctx.Send(ctx.Sender(), round{N: m.Round})
		}
	case agent.Undeliverable:
		ctx.Logger().Warn("a target missed a round", "target", msg.To, "error", msg.Err)
	case summarize:
		return ctx.Reply(Summary{Text: fmt.Sprintf("%s completed %d rounds", ctx.Name(), m.Completed)})
	}
	return nil
}

func (m *mesh) enter(ctx *agent.Context) error {
	m.Round++
	var errs []error
	for _, target := range m.Targets {
		errs = append(errs, ctx.Send(target, round{N: m.Round, Fresh: m.Round == 1}))
	}
	m.complete(ctx)
	return errors.Join(errs...)
}

func (m *mesh) complete(ctx *agent.Context) {
	behind := func(target string) bool { return m.Heard[target] < m.Round }
	if m.Completed == m.Round || len(m.Targets) == 0 || slices.ContainsFunc(m.Targets, behind) {
		return
	}
	if m.Completed = m.Round; m.Completed != m.Rounds {
		ctx.After(m.Delay, tick{})
	}
}
