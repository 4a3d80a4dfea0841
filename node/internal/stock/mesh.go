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
	Fresh  bool
	Filler string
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
	// Size is the bytes of filler in each message.
	Size uint32
	// Patience is how often it looks for a round that is stuck, and warns; 0 is never.
	Patience time.Duration

	Round, Completed uint64
	// Heard has the latest round of each target.
	Heard map[string]uint64
	// Waited is the round that was open at the last look.
	Waited uint64
}

func (m *mesh) Receive(ctx *agent.Context, msg any) error {
	switch msg := msg.(type) {
	case agent.Started:
		m.Targets = slices.DeleteFunc(m.Targets, func(name string) bool { return name == ctx.Name() })
		m.Heard = map[string]uint64{}
		for _, target := range m.Targets {
			m.Heard[target] = 0
		}
		if m.Patience > 0 && len(m.Targets) > 0 {
			m.Waited = 1
			ctx.After(m.Patience, report{})
		}
		return m.enter(ctx)
	case tick:
		return m.enter(ctx)
	case report:
		m.look(ctx)
	case probe:
		return ctx.Reply(msg)
	case round:
		if _, named := m.Heard[ctx.Sender()]; !named {
			return nil // an answer would let it complete a round that this agent has no part in
		}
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
	msg := round{N: m.Round, Fresh: m.Round == 1, Filler: filler(m.Size)}
	for _, target := range m.Targets {
		errs = append(errs, ctx.Send(target, msg))
	}
	m.complete(ctx)
	return errors.Join(errs...)
}

func (m *mesh) look(ctx *agent.Context) {
	if m.Completed < m.Round {
		if m.Waited == m.Round {
			reached := func(target string) bool { return m.Heard[target] >= m.Round }
			ctx.Logger().Warn("a round is stuck", "round", m.Round, "behind", slices.DeleteFunc(slices.Clone(m.Targets), reached))
		}
		m.Waited = m.Round
	}
	if m.Rounds == 0 || m.Completed < m.Rounds {
		ctx.After(m.Patience, report{})
	}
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
