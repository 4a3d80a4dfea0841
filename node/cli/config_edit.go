package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

const attributesHelp = `

The attributes are KEY=VALUE pairs, one map in JSON or YAML, or - for a map on standard
input. A KEY may be a path such as params.Total. A VALUE that is not JSON is text.`

// editing is what the commands set, add and remove are to do.
type editing struct {
	society.Edit
	node        string
	all, asJSON bool
}

func (p *program) setCommand() *cobra.Command {
	var replace bool
	e := &editing{Edit: society.Edit{Op: society.Patch}}
	cmd := p.editCommand(e, &cobra.Command{
		Use:   "set OBJECT {KEY=VALUE... | MAP | -}",
		Short: "Change attributes of an object",
		Long:  "Change attributes of an object. The value null unsets one." + attributesHelp,
		Example: fmt.Sprintf("  %[1]s config set tally params.Total=7\n  %[1]s config set node a labels.zone=west\n"+
			"  %[1]s config set link tcp listen=127.0.0.1:7202 --node b\n  %[1]s config set endpoint orders stopped=true --all", p.name),
		Args: takes(2, many),
		PreRun: func(*cobra.Command, []string) {
			if replace {
				e.Op = society.Replace
			}
		},
	})
	cmd.Flags().BoolVar(&replace, "replace", false, "unset the attributes that are not given")
	return cmd
}

func (p *program) addCommand() *cobra.Command {
	return p.editCommand(&editing{Edit: society.Edit{Op: society.Add}}, &cobra.Command{
		Use:   "add TYPE NAME [KEY=VALUE... | MAP | -]",
		Short: "Add an agent, a queue, a route, a pipeline, a link, an aspect or an on-demand rule",
		Long:  "Add an agent, a queue, a route, a pipeline, a link, an aspect or an on-demand rule." + attributesHelp,
		Example: fmt.Sprintf("  %[1]s config add agent worker kind=echo count=10\n  %[1]s config add aspect statistics --all\n"+
			"  %[1]s config add route work '{policy: round_robin, targets: [worker-0, worker-1]}'", p.name),
		Args: takes(1, many),
	})
}

func (p *program) removeCommand() *cobra.Command {
	return p.editCommand(&editing{Edit: society.Edit{Op: society.Remove}}, &cobra.Command{
		Use:     "remove OBJECT",
		Short:   "Remove an object",
		Long:    "Remove an object. An agent stops, and a durable one loses its state. Limits return to their defaults,\nand an endpoint to the program's settings.",
		Example: fmt.Sprintf("  %[1]s config remove tally\n  %[1]s config remove worker --count 10", p.name),
		Args:    takes(1, 2),
	})
}

func (p *program) editCommand(e *editing, cmd *cobra.Command) *cobra.Command {
	addChangeFlags(cmd, &e.Request, &e.asJSON)
	p.addNodeFlag(cmd, &e.node, "the `node` whose configuration changes")
	cmd.Flags().BoolVar(&e.all, "all", false, "change that of every running node")
	cmd.MarkFlagsMutuallyExclusive("node", "all")
	if e.Op != society.Add {
		cmd.Flags().IntVar(&e.Count, "count", 0, "the agents NAME-0, NAME-1 and so on, this `many`")
		cmd.ValidArgsFunction = p.completing(agentNames)
	}
	return p.configClient(cmd, nodesTime, func(ctx context.Context, r *remote, args []string) (err error) {
		s, rest := parseSelector(args)
		switch {
		case s.all:
			return fmt.Errorf("name one %s, as in %[1]s:NAME", s.typ)
		case e.Op == society.Remove && len(rest) > 0, e.Op != society.Remove && e.Op != society.Add && len(rest) == 0:
			return fmt.Errorf("usage: %s", cmd.UseLine())
		case e.Count < 0 || e.Count == 0 && cmd.Flags().Changed("count"):
			return errors.New("--count must be above zero")
		case e.Op != society.Remove:
			if e.Body, err = bodyOf(rest); err != nil {
				return err
			}
		}
		nodes, err := r.aim(ctx, e, s)
		if err != nil {
			return err
		}
		if e.all {
			for _, name := range lostNodeNames(ctx, r) {
				p.note("%s: node %s is not running, and does not get this change", p.name, name)
			}
		}
		outcomes, err := r.edit(ctx, nodes, e.Edit)
		if err != nil {
			return err
		}
		return p.printOutcomes(outcomes, e.asJSON, e.DryRun)
	})
}

func addChangeFlags(cmd *cobra.Command, req *society.Request, asJSON *bool) {
	addJSONFlag(cmd, asJSON)
	addCauseFlag(cmd, &req.Cause)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "try the change and show it, but do not make it")
	cmd.Flags().Uint64Var(&req.IfVersion, "if-version", 0, "fail unless what is changed still has this `version`")
}

func addCauseFlag(cmd *cobra.Command, cause *string) {
	cmd.Flags().StringVar(cause, "cause", "", "a `note` for the history")
}

// edit has several nodes try a change before any makes it.
func (r *remote) edit(ctx context.Context, nodes []string, e society.Edit) ([]admin.Outcome, error) {
	if len(nodes) == 1 {
		o, err := r.Edit(ctx, nodes[0], e)
		return []admin.Outcome{o}, err
	}
	trial := e
	trial.DryRun = true
	outcomes := make([]admin.Outcome, len(nodes))
	for i, node := range nodes {
		var err error
		if outcomes[i], err = r.Edit(ctx, node, trial); err != nil {
			return nil, fmt.Errorf("node %s: %w\nno node has changed", node, err)
		}
	}
	if e.DryRun {
		return outcomes, nil
	}
	for i, node := range nodes {
		var err error
		if outcomes[i], err = r.Edit(ctx, node, e); err != nil {
			outcomes[i] = admin.Outcome{Node: node, Error: err.Error()}
		}
	}
	return outcomes, nil
}
