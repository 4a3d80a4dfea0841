package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

// shownReport keeps a report to about a line. The command "aspects" prints it whole.
const shownReport = 160

func (p *program) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "status [NODE]",
		Short:             "Show what each node's transport holds, its lanes, its open moves, its aspects' reports and its database",
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(liveNodeNames),
	}
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, nodes []string) error {
		all, failed := fromEach(ctx, p, r, nodes, func(_ string, c *admin.Client) (admin.Status, error) { return c.Status(ctx) })
		if len(all) == 0 {
			return failed
		}
		if asJSON {
			return cmp.Or(printJSON(p.stdout, all), failed)
		}
		return cmp.Or(p.printStatus(all), failed)
	})
}

func (p *program) printStatus(all []admin.Status) error {
	var lanes, moves, reports, databases, halted [][]any
	for _, s := range all {
		d := s.Database
		databases = append(databases, []any{s.Node, d.Source, d.State, d.Agents, d.Commits, d.Transactions, trouble(d)})
		for _, h := range d.Halted {
			halted = append(halted, []any{s.Node, h.Name, h.Cause})
		}
		for _, l := range s.Lanes {
			lanes = append(lanes, []any{s.Node, l.Name, l.Limit, l.Running, l.Waiting, l.Done, seconds(l.BusySeconds), seconds(l.WaitedSeconds)})
		}
		for _, m := range s.Moves {
			moves = append(moves, []any{s.Node, m.Agent, m.From, m.To, time.Since(m.Began).Round(time.Millisecond), m.WaitsFor})
		}
		for _, aspect := range slices.Sorted(maps.Keys(s.Aspects)) {
			reports = append(reports, []any{s.Node, aspect, abridged(string(s.Aspects[aspect]), shownReport)})
		}
	}
	err := printTable(p.stdout, "NODE BYTES-OUT BYTES-IN ENDPOINTS QUEUES BACKLOGS CURSORS DEAD-LETTERS", all, func(s admin.Status) []any {
		u := s.Transport
		return []any{s.Node, u.Outbound, u.Inbound, u.Endpoints, u.DestinationQueues, u.Backlogs, u.Cursors, u.DeadLetters}
	})
	return cmp.Or(err, p.printSection("NODE LANE LIMIT RUNNING WAITING DONE BUSY WAITED", lanes),
		p.printSection("NODE DATABASE STATE AGENTS COMMITS TRANSACTIONS TROUBLE", databases), p.printSection("NODE HALTED CAUSE", halted),
		p.printSection("NODE MOVING FROM TO AGE WAITS-FOR", moves), p.printSection("NODE ASPECT REPORT", reports))
}

func trouble(d admin.Database) string {
	if d.Problem == "" && len(d.Strangers) > 0 {
		return "not shared by " + strings.Join(d.Strangers, ", ")
	}
	return d.Problem
}
