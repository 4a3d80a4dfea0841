package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/node/internal/flows"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/proto/flowpb"
)

// reportTime is how long a node has to say how its flows stand.
const reportTime = 3 * time.Second

// FlowStage is how one stage of an endpoint stands.
type FlowStage struct {
	Name, Endpoint string
	// Topic says that it is a subscription terminator.
	Topic bool
	// Nodes serve it, and Stopped have it but take none of its messages.
	Nodes, Stopped []string
	// Workers is for all of Nodes, and leaves out the reserved ones.
	Workers, Running int
	// These count stored messages. One in flight is running, or a node has it in hand.
	Ready, Delayed, InFlight, Dead int
	// Waiting counts the non-persistent messages that wait for a worker, or for a node to serve them.
	Waiting int
	// Oldest is the age of the first message that is not dead.
	Oldest time.Duration
	// These count attempts, from each node's start.
	Handled, Failed uint64
	// Pace is about how long an attempt has lately taken, on the slowest node.
	Pace time.Duration
}

// Flows returns the stages that the society's nodes have, and those that only have
// messages, by endpoint and in order. The built-in @tell and @ask are among them while
// they hold something. It takes time in proportion to the stored messages.
//
// The error names the database, or the nodes that did not answer in three seconds.
// What the others gave is still returned.
func (n *Node) Flows(ctx context.Context) ([]FlowStage, error) {
	depths, unread := n.flows.Depths(ctx)
	reports, silent := n.flowReports(ctx, "")
	return stagesOf(reports, depths), errors.Join(unread, silent)
}

// ServedFlows is [Node.Flows] for the stages of this node alone, without their stored messages.
func (n *Node) ServedFlows() []FlowStage {
	all := stagesOf([]flowReport{{n.Name(), n.flows.Report("")}}, nil)
	return slices.DeleteFunc(all, func(s FlowStage) bool { return len(s.Nodes)+len(s.Stopped) == 0 })
}

type flowReport struct {
	node string
	*flowpb.Report
}

// flowReports asks the live nodes that take part in flows, and returns the answers by node.
func (n *Node) flowReports(ctx context.Context, trace string) ([]flowReport, error) {
	query, err := proto.Marshal(&flowpb.Query{Version: flowing.Version, Trace: trace})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, reportTime)
	defer cancel()
	members := n.Members()
	reports, errs := make([]flowReport, len(members)), make([]error, len(members))
	var group sync.WaitGroup
	for i, m := range members {
		switch {
		case m.Name == n.Name():
			reports[i] = flowReport{m.Name, n.flows.Report(trace)}
		case m.Flows == "":
		case m.Status.Live():
			group.Go(func() {
				report := new(flowpb.Report)
				encoded, err := n.command(ctx, flows.PortName(m.Name), host.PortKind, query)
				if err = cmp.Or(err, proto.Unmarshal(encoded, report)); err != nil {
					errs[i] = fmt.Errorf("no answer from node %s: %w", m.Name, err)
				} else {
					reports[i] = flowReport{m.Name, report}
				}
			})
		case trace != "" && m.Status != cluster.Left: // it serves nothing now, but may have had the flow
			errs[i] = fmt.Errorf("no answer from node %s: it has %s", m.Name, m.Status)
		}
	}
	group.Wait()
	return slices.DeleteFunc(reports, func(r flowReport) bool { return r.Report == nil }), errors.Join(errs...)
}

func stagesOf(reports []flowReport, depths []sqlqueue.Depth) (stages []FlowStage) {
	all := map[string]*FlowStage{}
	named := func(name string) *FlowStage {
		if all[name] == nil {
			all[name] = &FlowStage{Name: name, Endpoint: flowing.EndpointOf(name)}
		}
		return all[name]
	}
	for _, report := range reports {
		for _, r := range report.GetStages() {
			named(r.GetName()).addReport(report.node, r)
		}
	}
	for _, d := range depths {
		named(d.Queue).addDepth(d)
	}
	for _, s := range all {
		if !strings.HasPrefix(s.Name, names.System) || s.Ready+s.Delayed+s.InFlight+s.Dead+s.Waiting+s.Running > 0 {
			stages = append(stages, *s)
		}
	}
	slices.SortFunc(stages, func(a, b FlowStage) int {
		return cmp.Or(cmp.Compare(a.Endpoint, b.Endpoint), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return stages
}

func (s *FlowStage) addReport(node string, r *flowpb.StageReport) {
	if r.GetStopped() {
		s.Stopped = append(s.Stopped, node)
	} else if r.GetWorkers() > 0 { // otherwise it only holds messages for the stage
		s.Nodes, s.Workers = append(s.Nodes, node), s.Workers+int(r.GetWorkers())
	}
	s.Topic, s.Running, s.Waiting = s.Topic || r.GetTopic(), s.Running+int(r.GetRunning()), s.Waiting+int(r.GetWaiting())
	s.Handled, s.Failed = s.Handled+r.GetHandled(), s.Failed+r.GetFailed()
	s.Oldest, s.Pace = max(s.Oldest, time.Duration(r.GetOldest())), max(s.Pace, time.Duration(r.GetPace()))
}

func (s *FlowStage) addDepth(d sqlqueue.Depth) {
	switch count := int(d.Messages); d.State {
	case sqlqueue.Ready:
		s.Ready = count
	case sqlqueue.Delayed:
		s.Delayed = count
	case sqlqueue.Leased:
		s.InFlight = count
	case sqlqueue.Dead:
		s.Dead = count
		return
	}
	s.Oldest = max(s.Oldest, d.Oldest)
}
