package pipeline

import (
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/names"
)

const (
	maxSteps   = 64
	maxWorkers = 1024
	maxSize    = 4096
	maxWithin  = time.Hour
)

// Settings describes a pipeline. The json tags are its keys in a society file.
type Settings struct {
	// Stages are in the order in which an item meets them: 1 to 64, counting those
	// of the pipelines among them.
	Stages []Step `json:"stages"`
	// To is the agent, queue, route or pipeline that gets the results. With neither
	// it nor a sink, each result is a reply to whoever sent the item.
	To string `json:"to,omitempty"`
}

// Step is one place in a pipeline. It names a stage or a pipeline, not both.
type Step struct {
	Stage string `json:"stage,omitempty"`
	// Pipeline stands for that pipeline's stages, and follows its changes. They run
	// as copies of their own. It can have no source and no To.
	Pipeline string `json:"pipeline,omitempty"`
	// Node is where it starts; by default where the pipeline is. For a pipeline, it
	// places the stages that name no node.
	Node string `json:"node,omitempty"`
	// Workers is how many items the function is given at once: 1 by default, up to 1024.
	Workers int `json:"workers,omitempty"`
	// Ordered keeps several workers' results in the order of their items. A slow item
	// then holds up those behind it. One worker always keeps the order.
	Ordered bool `json:"ordered,omitempty"`
	// Size is how many items fill a batch: 100 by default, up to 4096. So does 1 MiB.
	Size int `json:"size,omitempty"`
	// Within is how long a batch waits to fill: 100 ms by default, up to an hour.
	Within time.Duration `json:"within,omitempty"`
}

// Of returns the settings of a pipeline of these stages, each with the defaults.
func Of(stages ...Stage) Settings {
	var s Settings
	for _, stage := range stages {
		s.Stages = append(s.Stages, Step{Stage: stage.Name()})
	}
	return s
}

// Check returns the first fault that shows without knowing the stages. Its text
// starts with the key, such as "stages.2.workers: ", counting from 0.
func (s Settings) Check() error {
	if n := len(s.Stages); n < 1 || n > maxSteps {
		return fmt.Errorf("stages: a pipeline has 1 to %d stages, not %d", maxSteps, n)
	}
	for i, step := range s.Stages {
		if err := step.check(); err != nil {
			return fmt.Errorf("stages.%d.%w", i, err)
		}
	}
	return checkName("to", s.To, names.CheckAgent)
}

func (s Step) check() error {
	switch {
	case (s.Stage == "") == (s.Pipeline == ""):
		return errors.New("stage: name either a stage or a pipeline")
	case s.Pipeline != "" && s != Step{Pipeline: s.Pipeline, Node: s.Node}:
		return fmt.Errorf("pipeline: only node can be set here; set the rest on the stages of %.64q", s.Pipeline)
	case s.Workers < 0 || s.Workers > maxWorkers:
		return fmt.Errorf("workers: stage %.64q can have 1 to %d, not %d", s.Stage, maxWorkers, s.Workers)
	case s.Size < 0 || s.Size > maxSize:
		return fmt.Errorf("size: a batch of stage %.64q can have 1 to %d items, not %d", s.Stage, maxSize, s.Size)
	case s.Within < 0 || s.Within > maxWithin:
		return fmt.Errorf("within: a batch of stage %.64q can wait up to 1h, not %v", s.Stage, s.Within)
	}
	if err := checkName("stage", s.Stage, names.CheckNode); err != nil {
		return err
	}
	if err := checkName("pipeline", s.Pipeline, names.CheckAgent); err != nil {
		return err
	}
	return checkName("node", s.Node, names.CheckNode)
}

func checkName(key, name string, check func(string) error) error {
	if name == "" {
		return nil
	}
	if err := check(name); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}
