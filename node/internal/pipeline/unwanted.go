package pipeline

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/hosting"
)

// A change waits for the old stages to empty. So that a pipeline can be edited away from
// what blocks it, a stage that is stuck looks at whether its settings still want that.

// stuckAfter is how long a shift may take before that.
const stuckAfter = 10 * time.Second

// forsakeLostReceiver makes dead letters of the results for a To that is out of
// reach and has been replaced.
func (s *stage) forsakeLostReceiver(p hosting.Post) {
	if s.forsaken = false; s.Spec.Inner || s.Spec.To == "" || len(s.Out.Queue) == 0 {
		return
	}
	if _, reachable := p.Life(s.Spec.To); reachable {
		return
	}
	if settings, ok := s.env.Find(s.Spec.Pipeline); ok && settings.To != s.Spec.To {
		s.forsaken = true
		p.GiveUp(s.Spec.To)
	}
}

// unwanted reports whether the pipeline is gone, or is to run without this function.
func (s *stage) unwanted() bool {
	settings, ok := s.env.Find(s.Spec.Pipeline)
	if !ok {
		return true
	}
	settings, err := s.env.Catalog.resolve(s.Spec.Pipeline, settings, s.env.Find)
	return err == nil && !slices.ContainsFunc(settings.Stages, func(step pipeline.Step) bool { return step.Stage == s.Spec.Step.Stage })
}
