package admin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/node"
)

// maxLabelled is how many queues, and how many stages, have series: the first by name.
const maxLabelled = 100

func labelled[T any](s *series, what string, all []T) []T {
	kept := min(len(all), maxLabelled)
	s.add("metrics_omitted", "Queues and stages that have no series, since there are too many.", float64(len(all)-kept), "what", what)
	return all[:kept]
}

// addQueues adds those on this node, so that a sum over the nodes counts each once.
func (s *series) addQueues(ctx context.Context, n *node.Node) error {
	self := n.Name()
	own := labelled(s, "queues", slices.DeleteFunc(n.Agents(""), func(a node.Agent) bool { return a.Kind != queue.Kind || a.Node != self }))
	queues, errs := make([]node.Queue, len(own)), make([]error, len(own))
	var asking sync.WaitGroup
	for i, a := range own {
		asking.Go(func() { queues[i], errs[i] = n.Queue(ctx, a.Name) })
	}
	asking.Wait()
	for i, q := range queues {
		if errs[i] != nil {
			continue
		}
		for state, count := range map[string]int{"ready": q.Ready, "delayed": q.Delayed, "in_flight": q.InFlight, "dead": q.Dead} {
			s.add("queue_messages", "The work in a queue.", float64(count), "queue", q.Name, "state", state)
		}
		s.add("queue_bytes", "What its work that is not dead counts for.", float64(q.Bytes), "queue", q.Name)
		s.add("queue_oldest_seconds", "The age of its oldest work that is not dead.", q.Oldest.Seconds(), "queue", q.Name)
		s.add("queue_consumers", "The agents that take its work.", float64(len(q.Consumers)), "queue", q.Name)
		s.add("queue_taken_total", "Work that it has taken.", float64(q.Taken), "queue", q.Name)
		s.add("queue_finished_total", "Work that its consumers have finished.", float64(q.Finished), "queue", q.Name)
		s.add("queue_retried_total", "Attempts that it has repeated.", float64(q.Retried), "queue", q.Name)
		s.add("queue_overflowed_total", "Work that it has dropped or returned for being full.", float64(q.Dropped+q.Returned), "queue", q.Name)
	}
	return errors.Join(errs...)
}

// addFlows adds the stages that this node has.
func (s *series) addFlows(ctx context.Context, n *node.Node) error {
	builtIn := func(f node.FlowStage) bool { return strings.HasPrefix(f.Name, names.System) } // those come and go
	served := map[string]bool{}
	for _, f := range labelled(s, "stages", slices.DeleteFunc(n.ServedFlows(), builtIn)) {
		served[f.Name] = true
		s.add("flow_workers", "How many of a stage's messages this node runs at once; 0 while it is stopped.", float64(f.Workers), "stage", f.Name)
		s.add("flow_running", "Its attempts that run here now.", float64(f.Running), "stage", f.Name)
		s.add("flow_waiting", "Its non-persistent messages that wait here.", float64(f.Waiting), "stage", f.Name)
		s.add("flow_handled_total", "Its attempts here that took effect.", float64(f.Handled), "stage", f.Name)
		s.add("flow_failed_total", "Its attempts here that failed.", float64(f.Failed), "stage", f.Name)
		s.add("flow_pace_seconds", "About how long an attempt has lately taken here.", f.Pace.Seconds(), "stage", f.Name)
	}
	if len(served) == 0 {
		return nil
	}
	all, err := n.Flows(ctx)
	if err != nil { // the counts may be missing, and must not pass for zeros
		return err
	}
	for _, f := range slices.DeleteFunc(all, func(f node.FlowStage) bool { return !served[f.Name] }) {
		for state, count := range map[string]int{"ready": f.Ready, "delayed": f.Delayed, "in_flight": f.InFlight, "dead": f.Dead} {
			s.add("flow_messages", "A stage's stored messages, in the whole society.", float64(count), "stage", f.Name, "state", state)
		}
		s.add("flow_oldest_seconds", "The age of its oldest message that is not dead.", f.Oldest.Seconds(), "stage", f.Name)
	}
	return nil
}
