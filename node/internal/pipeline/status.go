package pipeline

import (
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// Asker returns the answer of a head or a stage to a command, and its node even if there is none.
type Asker func(name, kind string) (answer []byte, node string, err error)

func (ask Asker) report(name, kind string) (*pipelinepb.Report, error) {
	r := new(pipelinepb.Report)
	answer, node, err := ask(name, kind)
	if err == nil {
		err = proto.Unmarshal(answer, r)
	}
	if err == nil && r.GetVersion() > reportVersion {
		err = fault.Refused.New("%s answers in format %d; upgrade this node", name, r.GetVersion())
	}
	if err != nil {
		return &pipelinepb.Report{Node: node, Problem: err.Error()}, err
	}
	return r, nil
}

// Runs reports whether a pipeline runs a Spec and, if not yet, what it waits for.
func (ask Asker) Runs(name, spec string) (runs bool, waiting string, err error) {
	r, err := ask.report(name, HeadKind)
	switch state := pipeline.State(r.GetState()); {
	case errors.Is(err, fault.Timeout):
		return false, "", nil
	case err != nil || r.GetSpec() != spec:
		return false, r.GetProblem(), err
	case r.GetRefused():
		return false, "", fault.Refused.New("pipeline %s: %s", name, r.GetProblem())
	default:
		return state == pipeline.Running || state == pipeline.Ended, r.GetProblem(), nil
	}
}

// Status asks a pipeline, and then all its stages.
func (ask Asker) Status(name string) (pipeline.Status, error) {
	before, err := ask.report(name, HeadKind)
	s := pipeline.Status{
		Name: name, Node: before.GetNode(), State: pipeline.State(before.GetState()), Problem: before.GetProblem(),
		Generation: before.GetGeneration(), To: before.GetTo(), Stages: []pipeline.StageStatus{},
	}
	if err != nil {
		s.State = pipeline.Silent
		return s, err
	}
	places := before.GetStages()
	reports, errs := make([]*pipelinepb.Report, len(places)), make([]error, len(places))
	var group sync.WaitGroup
	for i, at := range places {
		group.Go(func() { reports[i], errs[i] = ask.report(at.GetAgent(), StageKind) })
	}
	group.Wait()
	for i, r := range reports {
		stage := pipeline.StageStatus{
			Name: places[i].GetStage(), Agent: places[i].GetAgent(), Node: r.GetNode(), Workers: int(places[i].GetWorkers()),
			Items: r.GetItems(), Failures: r.GetFailures(), Rate: r.GetRate(), Busy: r.GetBusy(), Problem: r.GetProblem(),
			Backlog: r.GetWaiting() + min(before.GetOutstanding(), before.GetForwarded()-min(r.GetTaken(), before.GetForwarded())),
		}
		if errors.Is(errs[i], fault.Timeout) {
			stage.Busy, stage.Problem = 1, "no answer: a call of its function has yet to return, or its node is cut off"
		} else if errs[i] != nil {
			stage.Problem = fmt.Sprint("no answer: ", errs[i])
		}
		s.Stages, before = append(s.Stages, stage), r
	}
	nameBottleneck(&s, errs, before.GetOutstanding())
	return s, nil
}

// nameBottleneck takes the last stage that does not answer; or the busiest, if it works
// half of its time; or else the receiver, if more than a few results wait for it.
func nameBottleneck(s *pipeline.Status, errs []error, unhandled uint64) {
	const busy, few = 0.5, 100
	worst := -1
	for i, stage := range s.Stages {
		if errs[i] != nil || stage.Busy >= busy && (worst < 0 || errs[worst] == nil && stage.Busy > s.Stages[worst].Busy) {
			worst = i
		}
	}
	switch {
	case s.State == pipeline.Ended:
	case worst >= 0:
		s.Stages[worst].Bottleneck, s.Bottleneck = true, s.Stages[worst].Name
	case unhandled > few:
		s.Bottleneck = s.To
	}
}
