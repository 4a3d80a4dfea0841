package nodetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rove-agents/rove/node"
)

// lookTime bounds one look at the flows.
const lookTime = 10 * time.Second

// AwaitDead waits until a stage, such as "orders.stage1", has a dead message, and
// returns its first. That stays dead until the test redrives or purges it.
func (s *Society) AwaitDead(stage string) (dead node.QueuedMessage) {
	s.t.Helper()
	err := s.poll(func() (err error) {
		dead, err = s.firstDead(stage)
		return err
	})
	if err != nil {
		s.t.Fatalf("after %v: %v%s", s.Timeout, err, s.stuckFlows())
	}
	return dead
}

func (s *Society) firstDead(stage string) (dead node.QueuedMessage, err error) {
	running := s.Running()
	if len(running) == 0 {
		return dead, errors.New("no node is running")
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookTime)
	defer cancel()
	page, _, err := s.Node(running[0]).BrowseQueue(ctx, "flow/"+stage, node.QueueSelection{Dead: true, Limit: 1})
	switch {
	case err != nil:
		return dead, err
	case len(page) == 0:
		return dead, fmt.Errorf("stage %s has no dead message", stage)
	}
	return page[0], nil
}

// stuckFlows gives the likeliest reasons why a flow has not ended.
func (s *Society) stuckFlows() string {
	const most = 10
	running := s.Running()
	if len(running) == 0 {
		return "\n\tno node is running"
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookTime)
	defer cancel()
	stages, err := s.Node(running[0]).Flows(ctx)
	var lines []string
	for _, stage := range stages {
		if len(lines) >= most {
			break
		}
		if left := stage.Ready + stage.Delayed + stage.InFlight + stage.Waiting; left+stage.Running > 0 {
			lines = append(lines, fmt.Sprintf("%s has %d unfinished: %s", stage.Name, max(left, stage.Running), standing(stage)))
		}
		if stage.Dead == 0 {
			continue
		}
		if dead, err := s.firstDead(stage.Name); err == nil {
			lines = append(lines, fmt.Sprintf("%s has %d dead: %.500s", stage.Name, stage.Dead, dead.Cause))
		}
	}
	if err != nil {
		lines = append(lines, err.Error())
	}
	return strings.Join(append([]string{""}, lines...), "\n\t")
}

func standing(stage node.FlowStage) string {
	switch {
	case len(stage.Nodes) > 0:
		return fmt.Sprintf("%d running, %d delayed, and %d attempts have failed", stage.Running, stage.Delayed, stage.Failed)
	case len(stage.Stopped) > 0:
		return "it is stopped on " + strings.Join(stage.Stopped, ", ")
	}
	return "no node serves it"
}
