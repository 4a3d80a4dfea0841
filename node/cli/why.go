package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func (p *program) whyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "why AGENT",
		Short: "Say what an agent is waiting for",
		Long: `Say what an agent is waiting for. Each line leads to the next, and the last has the
root cause. It answers while a handler is stuck.`,
		Args:              takes(1, 1),
		ValidArgsFunction: p.completing(agentNames),
	}
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		x, err := r.Why(ctx, args[0])
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(p.stdout, x)
		}
		for _, step := range x.Steps {
			if _, err := fmt.Fprintln(p.stdout, printable(step.Text)); err != nil {
				return err
			}
		}
		return nil
	})
}
