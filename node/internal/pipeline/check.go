package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/piping"
	"github.com/rove-agents/rove/internal/suggest"
)

const (
	maxStages = 64
	// maxName leaves room in an agent's name for what names a stage.
	maxName = 400
)

// Finder returns the settings of a pipeline.
type Finder func(name string) (pipeline.Settings, bool)

// Check says why a pipeline cannot run beside the others, or returns nil. The error
// starts with its key, as that of [pipeline.Settings.Check] does.
func (c Catalog) Check(name string, s pipeline.Settings, others Finder) error {
	_, err := c.resolve(name, s, others)
	return err
}

// resolve checks a pipeline, and returns it with the stages of other pipelines in their places.
func (c Catalog) resolve(name string, s pipeline.Settings, find Finder) (pipeline.Settings, error) {
	r := resolver{catalog: c, find: find}
	if len(name) > maxName {
		return s, fmt.Errorf("name: a pipeline's name has up to %d bytes, not %d", maxName, len(name))
	}
	if err := r.add([]string{name}, s, ""); err != nil {
		return s, err
	}
	if err := r.end(name, s.To); err != nil {
		return s, fmt.Errorf("to: %w", err)
	}
	return pipeline.Settings{Stages: r.steps, To: s.To}, nil
}

type resolver struct {
	catalog Catalog
	find    Finder
	steps   []pipeline.Step
	last    *piping.Definition
	gives   reflect.Type
}

func (r *resolver) add(path []string, s pipeline.Settings, node string) error {
	if err := s.Check(); err != nil {
		return err
	}
	for i, step := range s.Stages {
		var err error
		if step.Node = cmp.Or(step.Node, node); step.Pipeline == "" {
			err = r.addStage(step, len(path) > 1)
		} else if err = r.addPipeline(path, step); err != nil {
			err = fmt.Errorf("pipeline: %w", err)
		}
		if err != nil {
			return fmt.Errorf("stages.%d.%w", i, err)
		}
	}
	return nil
}

func (r *resolver) addPipeline(path []string, step pipeline.Step) error {
	path = append(path, step.Pipeline)
	inner, ok := r.find(step.Pipeline)
	switch {
	case slices.Index(path, step.Pipeline) < len(path)-1:
		return fmt.Errorf("a cycle: %s", strings.Join(path, " contains "))
	case len(path) > maxStages:
		return fmt.Errorf("pipelines nest up to %d deep", maxStages)
	case !ok:
		return fmt.Errorf("no pipeline is named %q", step.Pipeline)
	case inner.To != "":
		return fmt.Errorf("%q sends its results to %q, so it cannot be a stage", step.Pipeline, inner.To)
	}
	if err := r.add(path, inner, step.Node); err != nil {
		return fmt.Errorf("in %q, %w", step.Pipeline, err)
	}
	return nil
}

func (r *resolver) addStage(step pipeline.Step, nested bool) error {
	d := r.catalog[step.Stage]
	switch {
	case len(r.catalog) == 0:
		return fmt.Errorf("stage: unknown stage %q; this program has none, see node.WithStages", step.Stage)
	case d == nil:
		return fmt.Errorf("stage: unknown stage %q; %s", step.Stage, suggest.Hint(step.Stage, slices.Sorted(maps.Keys(r.catalog))))
	case len(r.steps) == maxStages:
		return fmt.Errorf("stage: %q is beyond the %d stages that a pipeline can have", d.Name, maxStages)
	case d.Sort == piping.Source && (r.last != nil || nested):
		return fmt.Errorf("stage: %q is a source, and can only be first, in a pipeline that is no stage of another", d.Name)
	case r.last != nil && r.last.Sort == piping.Sink:
		return fmt.Errorf("stage: %q follows the sink %q, which can only be last", d.Name, r.last.Name)
	case r.last != nil && !d.Takes(r.gives):
		return fmt.Errorf("stage: %q takes %v, but %q gives %v", d.Name, d.In, r.last.Name, r.gives)
	case step.Workers > 1 && d.Apply == nil:
		return fmt.Errorf("workers: %q is a %s, which has only one", d.Name, d.Sort)
	case step.Workers > 1 && step.Ordered && d.Sort == piping.Sink:
		return fmt.Errorf("ordered: %q is a sink, which keeps the order only with one worker", d.Name)
	case step.Size != 0 && d.Sort != piping.Batch:
		return fmt.Errorf("size: %q is a %s, not a batch", d.Name, d.Sort)
	case step.Within != 0 && d.Sort != piping.Batch:
		return fmt.Errorf("within: %q is a %s, not a batch", d.Name, d.Sort)
	}
	if d.Sort != piping.Filter || r.last == nil {
		r.gives = d.Out
	}
	r.steps, r.last = append(r.steps, step), d
	return nil
}

// end checks where the results go.
func (r *resolver) end(name, to string) error {
	switch first := r.catalog[r.steps[0].Stage]; {
	case to != "" && r.last.Sort == piping.Sink:
		return fmt.Errorf("the sink %q leaves nothing to send to %q", r.last.Name, to)
	case to == "" && r.last.Sort != piping.Sink && first.Sort == piping.Source:
		return fmt.Errorf("the results of %q go nowhere; end with a sink, or name a receiver", r.last.Name)
	case to == "":
		return nil
	}
	path := []string{name}
	for next := to; next != "" && !slices.Contains(path[1:], next); {
		if path = append(path, next); next == name {
			return errors.New("a cycle: " + strings.Join(path, " sends to "))
		}
		s, _ := r.find(next)
		next = s.To
	}
	receiver := resolver{catalog: r.catalog, find: r.find}
	if s, ok := r.find(to); ok && receiver.add([]string{to}, s, "") == nil { // its own faults are reported for it
		if d := r.catalog[receiver.steps[0].Stage]; d.Sort == piping.Source {
			return fmt.Errorf("pipeline %q has a source, and takes no items", to)
		} else if !d.Takes(r.gives) {
			return fmt.Errorf("pipeline %q takes %v, but %q gives %v", to, d.In, r.last.Name, r.gives)
		}
	}
	return nil
}
