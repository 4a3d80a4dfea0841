package stock

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent"
)

type (
	probe    struct{}
	probeDue struct{ Target string }
)

// ping keeps one probe at a time under way to each target, and answers probes.
type ping struct {
	Targets []string
	// Delay is the pause between an answer and the next probe; a second if nil.
	Delay *time.Duration
	// Timeout is how long a probe may take; five seconds if 0.
	Timeout time.Duration

	Pending       map[agent.ID]flight
	Recent, Total map[string]trips
}

type flight struct {
	Target string
	Left   time.Time
}

// trips sums up round trips.
type trips struct {
	Count, Failed int64
	Min, Max, Sum time.Duration
}

func (t trips) with(took time.Duration, err error) trips {
	if err != nil {
		t.Failed++
		return t
	}
	if t.Count == 0 {
		t.Min = took
	}
	return trips{t.Count + 1, t.Failed, min(t.Min, took), max(t.Max, took), t.Sum + took}
}

func (t trips) String() string {
	text := fmt.Sprintf("round trips %d failed %d", t.Count, t.Failed)
	if t.Count == 0 {
		return text
	}
	mean := t.Sum / time.Duration(t.Count)
	return fmt.Sprintf("%s min %v mean %v max %v", text,
		t.Min.Round(time.Microsecond), mean.Round(time.Microsecond), t.Max.Round(time.Microsecond))
}

func (p *ping) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		p.Pending, p.Recent, p.Total = map[agent.ID]flight{}, map[string]trips{}, map[string]trips{}
		for _, target := range p.Targets {
			p.probe(ctx, target)
		}
		if len(p.Targets) > 0 {
			ctx.After(time.Second, report{})
		}
	case probeDue:
		p.probe(ctx, m.Target)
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

func (p *ping) probe(ctx *agent.Context, target string) {
	f := flight{target, time.Now()}
	if id, err := ctx.Request(target, probe{}, cmp.Or(p.Timeout, 5*time.Second)); err != nil {
		p.record(ctx, f, err)
	} else {
		p.Pending[id] = f
	}
}

func (p *ping) record(ctx *agent.Context, f flight, err error) {
	took := max(0, time.Since(f.Left)) // after a move it left by another clock
	p.Recent[f.Target] = p.Recent[f.Target].with(took, err)
	p.Total[f.Target] = p.Total[f.Target].with(took, err)
	delay := time.Second
	if p.Delay != nil {
		delay = *p.Delay
	}
	if err != nil {
		ctx.Logger().Warn("a probe failed", "target", f.Target, "error", err)
		delay = max(delay, time.Second)
	}
	ctx.After(delay, probeDue{f.Target})
}

func (p *ping) describe(who string, byTarget map[string]trips) string {
	var lines []string
	for _, target := range p.Targets {
		if t, ok := byTarget[target]; ok {
			lines = append(lines, fmt.Sprintf("%s to %s: %v", who, target, t))
		}
	}
	return strings.Join(lines, "\n")
}
