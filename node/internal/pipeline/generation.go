package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// generation is one arrangement of stages, which never changes.
type generation struct {
	Number  uint64
	Plan    pipeline.Settings // with no pipeline among its stages
	Sourced bool
	Floor   int
	Places  []place
}

// place is how far the agent of one step has got.
type place struct {
	Agent string
	// Order is that of its spawn, until the answer. Trouble is why the last one failed.
	Order                  uint64
	Trouble                string
	Spawned, Probed, Ready bool
}

func (g *generation) find(name string) int {
	if g == nil {
		return -1
	}
	return slices.IndexFunc(g.Places, func(at place) bool { return at.Agent == name })
}

// start takes the next generation's stages a step on, and reports whether all are ready.
func (h *head) start(p hosting.Post, due bool) (ready bool) {
	g, waiting := h.Next, ""
	for i := range g.Places {
		at, step := &g.Places[i], g.Plan.Stages[i]
		node := cmp.Or(step.Node, p.Node())
		why := cmp.Or(at.Trouble, "it has yet to answer")
		switch {
		case at.Ready:
			continue
		case at.Order != 0 || at.Probed:
		case at.Spawned:
			_, err := p.Forward(at.Agent, signal(pipelinepb.Signal_PROBE, mark{}))
			at.Probed = err == nil
		case !slices.Contains(p.Nodes(), node):
			why = "that node is not up"
		case at.Trouble == "" || due:
			h.spawn(p, g, i, node)
		}
		if waiting == "" {
			waiting = fmt.Sprintf("waiting for stage %q on node %s: %s", step.Stage, node, why)
		}
	}
	if !h.Refused {
		h.Problem = waiting
	}
	return waiting == ""
}

func (h *head) spawn(p hosting.Post, g *generation, i int, node string) {
	spec := stageSpec{Pipeline: p.Name(), Life: h.Life, Floor: g.Floor, Step: g.Plan.Stages[i], From: p.Name(), To: g.Plan.To, Replies: g.Plan.To == ""}
	if last := h.env.Catalog[g.Plan.Stages[len(g.Places)-1].Stage]; last != nil && last.Out == nil {
		spec.Replies = false
	}
	if i > 0 {
		spec.From = g.Places[i-1].Agent
	}
	if spec.Inner = i+1 < len(g.Places); spec.Inner {
		spec.To = g.Places[i+1].Agent
	}
	var err error
	at := &g.Places[i]
	if at.Order, err = p.Spawn(at.Agent, StageKind, hosting.SpawnOptions{Node: node, Params: struct{ Spec stageSpec }{spec}}); err != nil {
		at.Trouble = err.Error()
	}
}

func (h *head) spawned(r agent.Response) {
	for _, g := range []*generation{h.Current, h.Next} {
		for i := 0; g != nil && i < len(g.Places); i++ {
			if at := &g.Places[i]; at.Order == uint64(r.ID) {
				// The name can only have been taken by an earlier try, whose answer was lost.
				if at.Order, at.Trouble, at.Spawned = 0, "", r.Err == nil || errors.Is(r.Err, fault.NameTaken); !at.Spawned {
					at.Trouble = r.Err.Error()
				}
				return
			}
		}
	}
	h.Untidy = true // it may be a stage that has been given up
}

func (h *head) probed(p hosting.Post, name string, err error) {
	switch i := h.Next.find(name); {
	case i < 0:
	case err == nil:
		h.Next.Places[i].Ready = true
	case vanished(err):
		h.Next.Places[i] = place{Agent: name, Trouble: err.Error()}
	default:
		h.Unfit, h.Rest = h.Next, restTicks
		h.refuse(p, err)
	}
}

// repair starts again the running stages that have been stopped, or have ended with
// a node that stores nothing. One whose node has failed keeps its name, and is waited for.
func (h *head) repair(p hosting.Post) {
	for i := 0; h.Current != nil && i < len(h.Current.Places); i++ {
		at := h.Current.Places[i]
		if _, exists := p.Locate(at.Agent); exists || at.Order != 0 {
			continue
		}
		node := h.Current.Plan.Stages[i].Node
		if !slices.Contains(p.Nodes(), node) {
			node = p.Node()
		}
		h.spawn(p, h.Current, i, node)
	}
}
