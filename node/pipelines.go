package node

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/relaying"
	pipes "github.com/rove-agents/rove/node/internal/pipeline"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/society"
)

const (
	// pipelinesAtOnce is how many pipelines a listing asks at a time; each asks all its stages.
	pipelinesAtOnce = 16
	// stageWait is how long a status waits for a stage, which answers between two calls.
	stageWait = 3 * time.Second
	headWait  = 15 * time.Second
)

// WithStages gives the node stages for pipelines, and lists the types of their items. A
// stage is needed where its pipeline is declared or runs, and where it runs itself.
// Of two with one name, given in different calls, the later wins.
func WithStages(stages ...pipeline.Stage) Option {
	return func(o *setup.Options) { o.Stages = override(o.Stages, stages, pipeline.Stage.Name) }
}

// SetPipeline declares a pipeline, on this node unless [agent.On] says otherwise, or
// changes one on any node. Each item passes wholly through the old arrangement or the
// new. After nil the new one runs. [Node.Remove] ends it.
//
// Settings that do not fit the stages are refused, and nothing changes. If the new
// stages cannot start, or have not by the time that ctx ends (30 s with no deadline),
// the settings stay declared, and the old arrangement goes on until they do.
func (n *Node) SetPipeline(ctx context.Context, name string, s pipeline.Settings, options ...agent.SpawnOption) error {
	if err := n.declareRelay(ctx, society.TypePipeline, name, s, options...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, remaining(ctx, orderTimeout))
	defer cancel()
	var waiting string
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		e, _ := n.pages.Lookup(name)
		runs, why, err := n.pipelineAsker(ctx).Runs(name, string(relaying.Spec(e.Kind, specOf(e).GetParams())))
		if runs || err != nil && ctx.Err() == nil {
			return err
		} else if err == nil {
			waiting = cmp.Or(why, waiting)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			late := fault.Timeout.New("pipeline %s is declared, but does not run so yet: %s", name, cmp.Or(waiting, "it has not answered"))
			return fmt.Errorf("%w: %w", late, ctx.Err())
		}
	}
}

// Pipeline returns the status of a pipeline on any node. A stage that does not answer
// in three seconds has a problem in place of its figures.
func (n *Node) Pipeline(ctx context.Context, name string) (pipeline.Status, error) {
	return n.pipelineAsker(ctx).Status(name)
}

// Pipelines returns the status of each of the society's pipelines, sorted by name.
func (n *Node) Pipelines(ctx context.Context) []pipeline.Status {
	return inParallel(n.agentsOfKind(pipes.HeadKind), pipelinesAtOnce, func(a Agent) pipeline.Status {
		status, _ := n.Pipeline(ctx, a.Name) // the error is its problem
		return status
	})
}

func (n *Node) pipelineAsker(ctx context.Context) pipes.Asker {
	return func(name, kind string) ([]byte, string, error) {
		a, _ := n.Lookup(name)
		if a.Status == Unreachable {
			return nil, a.Node, fault.Unreachable.New("%s is on node %s, which cannot be reached", name, a.Node)
		}
		wait := headWait
		if kind == pipes.StageKind {
			wait = stageWait
		}
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		answer, err := n.command(ctx, name, kind, nil)
		return answer, a.Node, err
	}
}

// indexStages returns samples of the stages' items.
func (p *program) indexStages(listed []any) (samples []any, err error) {
	p.piping.Catalog, err = pipes.NewCatalog(p.Stages)
	return p.piping.Catalog.Messages(listed), err
}

func (n *Node) servePipelines() {
	env := n.program.piping
	env.Context, env.Find = n.ending, func(name string) (pipeline.Settings, bool) {
		s, err := relaySettings[pipeline.Settings](n, society.TypePipeline, name)
		return s, err == nil
	}
}

// pipelineKinds returns those that can run after [Node.servePipelines].
func (p *program) pipelineKinds() []agent.Kind {
	p.piping = new(pipes.Env)
	return p.piping.Kinds()
}

// checkPipeline finds what [pipeline.Settings.Check] cannot know.
func (p *program) checkPipeline(s pipeline.Settings, at relaying.Place) error {
	return p.piping.Catalog.Check(at.Name, s, func(name string) (pipeline.Settings, bool) {
		if other, ok := at.Like(name).(*pipeline.Settings); ok && other != nil {
			return *other, true
		}
		return pipeline.Settings{}, false
	})
}
