package pipeline

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/piping"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// A generation that could not start is tried again after restTicks. Stages whose
// start was given up may still appear, and are looked for every sweepTicks.
const restTicks, sweepTicks = 10, 30

// arrange takes the pipeline towards its Spec. The next generation starts while the
// current one still runs, and gets its first item when that one is empty.
func (h *head) arrange(p hosting.Post) {
	due := h.Due
	if h.Due = false; due {
		h.Ticks, h.Rest = h.Ticks+1, max(h.Rest-1, 0)
		h.repair(p)
	}
	if !h.Draining && (h.Spec != h.Seen || due && h.Rest == 0 || h.Ticks+h.Generations == 0) {
		h.review(p)
	}
	if h.Next != nil && !h.Draining && h.start(p, due) {
		h.drain(p)
	}
	if h.Draining && len(h.Out.Queue) == 0 {
		h.Current, h.Next, h.Draining, h.Told, h.accepted = h.Next, nil, false, 0, ""
		h.Out = outbox{To: h.Current.Places[0].Agent, Inner: true}
		if h.Marks == nil {
			h.Marks = map[string]mark{}
		}
		if h.sweep(p); h.Spec != h.Seen {
			p.Wake()
		}
	} else if due && (h.Untidy || h.Ticks%sweepTicks == 0) {
		h.sweep(p)
	}
}

// review also notices a change in a pipeline that this one contains.
func (h *head) review(p hosting.Post) {
	if h.Spec != h.Seen {
		h.Seen, h.Refused, h.Rest = h.Spec, false, 0
	}
	var s pipeline.Settings
	err := params.Apply([]byte(h.Spec), &s)
	if err == nil {
		s, err = h.env.Catalog.resolve(p.Name(), s, h.env.Find)
	}
	switch {
	case err != nil:
		h.refuse(p, err)
	case h.Current.runs(s):
		h.abandon(p)
		h.Problem, h.Refused = "", false
	case !h.Next.runs(s):
		h.abandon(p)
		h.Refused = h.Refused && h.Unfit.runs(s)
		h.Generations++
		h.Next = &generation{Number: h.Generations, Plan: s, Floor: h.env.Catalog.floor(s)}
		h.Next.Sourced = h.env.Catalog[s.Stages[0].Stage].Sort == piping.Source
		for i, step := range s.Stages {
			h.Next.Places = append(h.Next.Places, place{Agent: fmt.Sprintf("%s%d/%d-%s", h.prefix(p), h.Generations, i, step.Stage)})
		}
	}
}

// prefix tells the stages of this life of the pipeline from those of an earlier one.
func (h *head) prefix(p hosting.Post) string {
	return p.Name() + "/" + strconv.FormatUint(h.Life%(1<<30), 36) + "."
}

func (h *head) refuse(p hosting.Post, err error) {
	if err.Error() != h.Problem && h.Current != nil {
		p.Logger().Warn("a pipeline cannot change, and goes on as it was", "error", err)
	} else if err.Error() != h.Problem {
		p.Logger().Warn("a pipeline cannot start yet; its mail waits", "error", err)
	}
	h.abandon(p)
	h.Problem, h.Refused = err.Error(), true
}

func (h *head) abandon(p hosting.Post) {
	if h.Next == nil {
		return
	}
	for _, at := range h.Next.Places {
		p.GiveUp(at.Agent)
	}
	h.Next = nil
	h.sweep(p)
}

func (h *head) drain(p hosting.Post) {
	if h.Draining, h.Problem, h.Refused = true, "", false; h.Current == nil {
		return
	}
	h.Out.Queue = append(h.Out.Queue, output{Letter: signal(pipelinepb.Signal_FLUSH, mark{})})
	for i, step := range h.Current.Plan.Stages {
		// The first has the flush itself.
		if d := h.env.Catalog[step.Stage]; i > 0 && d != nil && d.Sort == piping.Batch {
			_, _ = p.Forward(h.Current.Places[i].Agent, signal(pipelinepb.Signal_HURRY, mark{})) // without it the batch ends by time
		}
	}
}

// sweep stops the stages of other generations.
func (h *head) sweep(p hosting.Post) {
	h.Untidy = false
	for _, name := range p.Agents(h.prefix(p)) {
		if h.Current.find(name) < 0 && h.Next.find(name) < 0 {
			h.Untidy = true
			if _, reachable := p.Life(name); reachable {
				_, _ = p.StopAgent(name) // the next sweep finds it again
			}
		}
	}
}

func (g *generation) runs(s pipeline.Settings) bool {
	return g != nil && g.Plan.To == s.To && slices.Equal(g.Plan.Stages, s.Stages)
}
