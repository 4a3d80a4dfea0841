package stock

import (
	"fmt"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent"
)

// forever is the time-out of a probe that has none.
const forever = 100 * 365 * 24 * time.Hour

type (
	probe struct{ Filler string }
	// probeDue is the Nth probe of a series to one of its targets.
	probeDue struct {
		Series int
		Target string
		N      uint64
	}
)

// series is some targets, and how to probe them.
type series struct {
	Targets []string
	// Delay is the pause between an answer and the next probe; a second if nil.
	Delay *time.Duration
	// Timeout is how long a probe may take; five seconds if nil, and no limit if 0.
	Timeout *time.Duration
	// Start is the pause before the first probe.
	Start time.Duration
	// Count is how many probes each target gets; 0 is no limit.
	Count uint64
	// Size is the bytes of filler in a probe, and so in its answer.
	Size uint32
	// GiveUp ends a target's probes at the first that fails.
	GiveUp bool
}

// ping keeps one probe at a time under way to each target, and answers probes.
type ping struct {
	series
	// More are further series, which run beside the first.
	More []series

	Pending       map[agent.ID]flight
	Recent, Total map[string]trips
}

type flight struct {
	Probe probeDue
	Left  time.Time
}

func (p *ping) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		p.start(ctx)
	case probeDue:
		p.probe(ctx, m)
	case probe:
		return ctx.Reply(m)
	case agent.Response:
		f := p.Pending[m.ID]
		delete(p.Pending, m.ID)
		p.record(ctx, f, m.Err)
	case report:
		if len(p.Recent) > 0 {
			say(p.describe(ctx.Name(), p.Recent))
		}
		clear(p.Recent)
		ctx.After(time.Second, report{})
	case summarize:
		return ctx.Reply(Summary{Text: p.describe("in all, "+ctx.Name(), p.Total)})
	}
	return nil
}

func (p *ping) nth(i int) *series {
	if i == 0 {
		return &p.series
	}
	return &p.More[i-1]
}

func (p *ping) start(ctx *agent.Context) {
	p.Pending, p.Recent, p.Total = map[agent.ID]flight{}, map[string]trips{}, map[string]trips{}
	for i := range 1 + len(p.More) {
		for _, target := range p.nth(i).Targets {
			p.Total[target] = trips{} // so that the summary shows one that never answers
			ctx.After(p.nth(i).Start, probeDue{i, target, 1})
		}
	}
	if len(p.Total) > 0 {
		ctx.After(time.Second, report{})
	}
}

func (p *ping) probe(ctx *agent.Context, due probeDue) {
	s := p.nth(due.Series)
	timeout := valueOr(s.Timeout, 5*time.Second)
	if timeout == 0 {
		timeout = forever
	}
	msg := probe{filler(s.Size)}
	f := flight{due, time.Now()}
	if id, err := ctx.Request(due.Target, msg, timeout); err != nil {
		p.record(ctx, f, err)
	} else {
		p.Pending[id] = f
	}
}

func (p *ping) record(ctx *agent.Context, f flight, err error) {
	took := max(0, time.Since(f.Left)) // after a move it left by another clock
	due, s := f.Probe, p.nth(f.Probe.Series)
	p.Recent[due.Target] = p.Recent[due.Target].with(took, err)
	p.Total[due.Target] = p.Total[due.Target].with(took, err)
	delay := valueOr(s.Delay, time.Second)
	if err != nil {
		ctx.Logger().Warn("a probe failed", "target", due.Target, "error", err)
		delay = max(delay, time.Second)
	}
	if due.N == s.Count || err != nil && s.GiveUp {
		return
	}
	due.N++
	ctx.After(delay, due)
}

func (p *ping) describe(who string, byTarget map[string]trips) string {
	var lines []string
	shown := map[string]bool{}
	for i := range 1 + len(p.More) {
		for _, target := range p.nth(i).Targets {
			if t, ok := byTarget[target]; ok && !shown[target] {
				shown[target] = true
				lines = append(lines, fmt.Sprintf("%s to %s: %v", who, target, t))
			}
		}
	}
	return strings.Join(lines, "\n")
}

func valueOr(given *time.Duration, otherwise time.Duration) time.Duration {
	if given != nil {
		return *given
	}
	return otherwise
}
