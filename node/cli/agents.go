package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) moveCommand() *cobra.Command {
	return p.client(&cobra.Command{
		Use:               "move AGENT NODE",
		Short:             "Move an agent to a node, with its state, mail and timers",
		Args:              takes(2, 2),
		ValidArgsFunction: p.completing(agentNames, liveNodeNames),
	}, nodesTime, func(ctx context.Context, r *remote, args []string) error { return r.Move(ctx, args[0], args[1]) })
}

func (p *program) inspectCommand() *cobra.Command {
	return p.client(&cobra.Command{
		Use:               "inspect AGENT",
		Short:             "Print an agent's state as JSON",
		Args:              takes(1, 1),
		ValidArgsFunction: p.completing(agentNames),
	}, askTime, func(ctx context.Context, r *remote, args []string) error {
		state, err := r.Inspect(ctx, args[0])
		if err != nil {
			return err
		}
		return printJSONText(p.stdout, state)
	})
}

func (p *program) stopCommand() *cobra.Command {
	return p.agentCommand("stop", "Stop an agent, and take it out of its home's stored configuration", (*admin.Client).Stop)
}

func (p *program) restartCommand() *cobra.Command {
	return p.agentCommand("restart", "Restart an agent where it is, from its snapshot", (*admin.Client).Restart)
}

func (p *program) agentCommand(name, short string, call func(*admin.Client, context.Context, string) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " AGENT", Short: short, Args: takes(1, 1), ValidArgsFunction: p.completing(agentNames)}
	return p.client(cmd, nodesTime, func(ctx context.Context, r *remote, args []string) error { return call(r.Client, ctx, args[0]) })
}

func (p *program) spawnCommand() *cobra.Command {
	var d admin.Declaration
	var requires []string
	cmd := &cobra.Command{
		Use:   "spawn NAME KIND [JSON | KEY=VALUE...]",
		Short: "Start an agent, and add it to its node's stored configuration",
		Long: `Start an agent, and add it to its node's stored configuration.

Its parameters are one JSON object, or KEY=VALUE pairs. A VALUE that is not JSON is text.`,
		Example:           "  " + p.name + " spawn tally counter Total=5 --node b\n  " + p.name + ` spawn probe ping '{"Targets": ["echo"], "Delay": "5ms"}'`,
		Args:              takes(2, many),
		ValidArgsFunction: p.completing(nil, kindNames),
	}
	p.addNodeFlag(cmd, &d.Node, "its home `node` (default the one with the fewest agents that can take it)")
	cmd.Flags().BoolVar(&d.Restart, "restart", false, "have another node start it afresh when its node fails")
	cmd.Flags().BoolVar(&d.Durable, "durable", false, "keep it in the database, so that it resumes with nothing lost when its node fails")
	cmd.Flags().StringArrayVar(&requires, "requires", nil, "a label that its node must have, as `key=value`; repeat for more")
	return p.client(cmd, nodesTime, func(ctx context.Context, r *remote, args []string) (err error) {
		d.Name, d.Kind = args[0], args[1]
		if d.Params, err = paramsOf(args[2:]); err != nil {
			return err
		}
		if d.Requires, err = pairsOf(requires); err != nil {
			return err
		}
		if d.Node == "" {
			d.Node = homeFor(d, r.view.Members)
		}
		return r.Spawn(ctx, d)
	})
}

// homeFor returns "" if no node suits, and the node that is asked then says why.
func homeFor(d admin.Declaration, members []admin.Member) string {
	var best admin.Member
	for _, m := range members {
		suits := m.Status == "alive" && slices.Contains(m.Kinds, d.Kind)
		for label, wanted := range d.Requires {
			value, ok := m.Labels[label]
			suits = suits && ok && value == wanted
		}
		if suits && (best.Name == "" || m.Agents < best.Agents) {
			best = m
		}
	}
	return best.Name
}

func pairsOf(args []string) (map[string]string, error) {
	values := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%.60q is not a pair; write key=value", arg)
		}
		if _, repeated := values[key]; repeated {
			return nil, fmt.Errorf("%q is given twice", key)
		}
		values[key] = value
	}
	return values, nil
}

// paramsOf leaves it to the field's type how a single value is read, as a file does.
func paramsOf(args []string) (json.RawMessage, error) {
	if len(args) == 0 {
		return nil, nil
	}
	if len(args) == 1 && isMap(args[0]) {
		return json.RawMessage(args[0]), nil
	}
	texts, err := pairsOf(args)
	if err != nil {
		return nil, err
	}
	values := map[string]json.RawMessage{}
	for key, text := range texts {
		values[key] = valueOf(text)
	}
	return json.Marshal(values)
}
