package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/society"
)

func (p *program) pipelinesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "pipelines [PIPELINE]",
		Short: "Show each stage's rate and backlog, and name the bottleneck",
		Long: `Show each stage's rate and backlog, and name the bottleneck.

RATE is items a second, and BUSY the share of the workers' time spent on them, over
the last five seconds. BACKLOG is about how many items wait for the stage. ITEMS and
FAILURES count from the pipeline's last change.`,
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(agentsOfKind(society.TypePipeline.Kind())),
	}
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		all, err := r.Pipelines(ctx, strings.Join(args, ""))
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(p.stdout, all)
		}
		if err := printTable(p.stdout, "PIPELINE NODE STATE GENERATION TO BOTTLENECK PROBLEM", all, func(s pipeline.Status) []any {
			return []any{s.Name, s.Node, s.State, s.Generation, s.To, s.Bottleneck, s.Problem}
		}); err != nil {
			return err
		}
		return p.printStages(all)
	})
}

func (p *program) printStages(all []pipeline.Status) error {
	var rows [][]any
	for _, of := range all {
		for _, s := range of.Stages {
			rows = append(rows, []any{
				of.Name, s.Name, s.Node, s.Workers, fmt.Sprintf("%.1f", s.Rate), s.Backlog, fmt.Sprintf("%.0f%%", 100*s.Busy), s.Items, s.Failures, s.Problem,
			})
		}
	}
	return p.printSection("PIPELINE STAGE NODE WORKERS RATE BACKLOG BUSY ITEMS FAILURES PROBLEM", rows)
}
