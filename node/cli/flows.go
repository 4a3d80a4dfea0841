package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

func (p *program) flowsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "flows [ENDPOINT]",
		Short: "List the endpoints' stages, and trace or begin a flow",
		Long: `List the stages of all endpoints, or of one.

READY, DELAYED, IN-FLIGHT and DEAD count stored messages, and WAITING non-persistent
ones. OLDEST is the age of the first that is not dead. HANDLED and FAILED count
attempts from each node's start, and PACE is how long one has lately taken.
The commands under "queues" browse, redrive and purge a stage's messages.`,
		Example:           fmt.Sprintf("  %[1]s flows\n  %[1]s flows trace order-17\n  %[1]s queues browse orders.stage1 --dead", p.name),
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(endpointNames),
	}
	addJSONFlag(cmd, &asJSON)
	cmd.AddCommand(p.traceFlowCommand(), p.sendFlowCommand(), p.callFlowCommand())
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		all, err := r.Flows(ctx)
		if err != nil {
			return err
		}
		stages := slices.DeleteFunc(all.Stages, func(s admin.FlowStage) bool { return len(args) > 0 && s.Endpoint != args[0] })
		if len(args) > 0 && len(stages)+len(all.Problems) == 0 {
			return fmt.Errorf("no node has an endpoint %q, and no message waits for it", args[0])
		}
		const header = "STAGE NODES STOPPED WORKERS READY DELAYED IN-FLIGHT DEAD WAITING OLDEST HANDLED FAILED PACE"
		return cmp.Or(printList(p.stdout, asJSON, header, stages, func(s admin.FlowStage) []any {
			return []any{
				s.Name, strings.Join(s.Nodes, ","), strings.Join(s.Stopped, ","), s.Workers, s.Ready, s.Delayed, s.InFlight, s.Dead, s.Waiting,
				span(s.OldestSeconds), s.Handled, s.Failed, fineSpan(s.PaceSeconds),
			}
		}), p.noteProblems(all.Problems))
	})
}

// noteProblems names what did not answer, and then fails.
func (p *program) noteProblems(problems []string) (failed error) {
	for _, problem := range problems {
		p.note("%s: %s", p.name, problem)
		failed = errReported
	}
	return failed
}

func endpointNames(ctx context.Context, r *remote) (names []string) {
	all, _ := r.Flows(ctx) // a shell has no place for an error
	for _, s := range all.Stages {
		names = append(names, s.Endpoint)
	}
	return names
}

// verdicts explain a flow's status.
var verdicts = map[node.FlowStatus]string{
	node.FlowDead:    `; "queues redrive STAGE" tries it again`,
	node.FlowFailed:  `; its last message was purged, or was non-persistent and is under "dead-letters"`,
	node.FlowUnknown: "; a node remembers its last 32,768 attempts, and only until it ends",
}

func (p *program) traceFlowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "trace ID",
		Short: "Show where a flow has been, and where it is",
		Long: `Show where a flow, and those begun inside it, have been and where they are.

The first table has each attempt, and the second each message that is left. STACK
is where replies will go, the next one first. --json has the messages and states too.
It names the nodes that do not answer, and then fails.`,
		Args: takes(1, 1),
	}
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		t, err := r.TraceFlow(ctx, args[0])
		if err != nil {
			return err
		}
		if asJSON {
			err = printJSON(p.stdout, t)
		} else {
			err = p.printTrace(args[0], t)
		}
		if t.More {
			p.note("it has more messages than these")
		}
		return cmp.Or(err, p.noteProblems(t.Problems))
	})
}

func (p *program) printTrace(id string, t admin.FlowTrace) error {
	var text strings.Builder // which takes any write
	if len(t.Hops) > 0 {
		_ = printTable(&text, "TIME TRACE STAGE NODE TOOK FAILURE", t.Hops, func(h admin.FlowHop) []any {
			return []any{h.Began.Format(fineTime), h.Trace, cmp.Or(h.Stage, "(begun)"), h.Node, fineSpan(h.TookSeconds), h.Failure}
		})
		text.WriteString("\n")
	}
	if len(t.Messages) > 0 {
		_ = printTable(&text, "ID TRACE STAGE STATUS NODE AGE DELAY FAILURES STACK CAUSE", t.Messages, func(m admin.FlowMessage) []any {
			var id any = m.ID
			if m.ID == 0 {
				id = ""
			}
			return []any{id, m.Trace, m.Stage, m.Status, m.Node, span(m.AgeSeconds), span(m.DelaySeconds), m.Failures, strings.Join(m.Stack, ","), firstLine(m.Cause)}
		})
		text.WriteString("\n")
	}
	_, err := fmt.Fprintf(p.stdout, "%sflow %s: %s%s\n", &text, printable(id), printable(string(t.Status)), verdicts[t.Status])
	return err
}
