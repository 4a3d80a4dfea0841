package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func (p *program) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Read and change the configuration of a running society",
		Long: `Read and change the configuration of a running society. Changes are stored.

An OBJECT is an id such as agent:tally, queue:jobs, endpoint:orders, link:tcp, aspect:statistics,
rule:cart/ or node:a; the same as two words; limits; or a name alone, if only one type of object has it.`,
		Example: fmt.Sprintf("  %[1]s config add agent tally kind=counter params.Total=5\n  %[1]s config set limits grace=10s", p.name),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(p.getCommand(), p.setCommand(), p.addCommand(), p.removeCommand(),
		p.exportCommand(), p.schemaCommand(), p.historyCommand(), p.rollbackCommand())
	return cmd
}

// configClient is [program.client] for commands whose errors have a line for each fault.
func (p *program) configClient(cmd *cobra.Command, timeout time.Duration, act action) *cobra.Command {
	return p.client(cmd, timeout, func(ctx context.Context, r *remote, args []string) error {
		err := act(ctx, r, args)
		if err != nil && !errors.Is(err, errReported) {
			p.complain(err)
			return errReported
		}
		return err
	})
}

func (p *program) exportCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print a society file that starts the society as it is configured now",
		Long: `Print a society file that starts the society as it is configured now.

Variables stay as they were written, and no secret is printed. If a node has failed,
or left with agents, the file lacks it, and the command says so and fails.`,
		Args: takes(0, 0),
	}
	addJSONFlag(cmd, &asJSON)
	return p.configClient(cmd, listTime, func(ctx context.Context, r *remote, _ []string) error {
		format := society.YAML
		if asJSON {
			format = society.JSON
		}
		e, err := r.Export(ctx, format)
		if err != nil {
			return err
		}
		if _, err = fmt.Fprint(p.stdout, e.File); err != nil {
			return err
		}
		for _, note := range e.Notes {
			p.note("%s: %s", p.name, note)
		}
		for _, name := range e.Missing {
			p.note("%s: the file lacks node %s, which is not running; start it, or forget it", p.name, name)
			err = errReported
		}
		return err
	})
}

func (p *program) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print a JSON Schema of this program's society files, for editors",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			config, err := node.Check(p.options(node.WithFile(""), node.WithEnv(nil))...)
			if err != nil {
				return err
			}
			return printJSONText(p.stdout, config.Schema())
		},
	}
}
