package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) membersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "members", Short: "List the nodes", Args: takes(0, 0)}
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, _ []string) error {
		members, err := r.Members(ctx)
		if err != nil {
			return err
		}
		return printList(p.stdout, asJSON, "NAME STATUS AGENTS GOSSIP ADMIN LABELS", members, func(m admin.Member) []any {
			return []any{m.Name, m.Status, m.Agents, m.Gossip, m.Admin, pairs(m.Labels)}
		})
	})
}

func (p *program) agentsCommand() *cobra.Command {
	var asJSON bool
	var node string
	cmd := &cobra.Command{
		Use:               "agents [PREFIX]",
		Short:             "List the agents, or those whose names begin with PREFIX",
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(agentNames),
	}
	addJSONFlag(cmd, &asJSON)
	p.addNodeFlag(cmd, &node, "list only the agents on this `node`")
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		agents, err := r.Agents(ctx, strings.Join(args, ""))
		if err != nil {
			return err
		}
		agents = slices.DeleteFunc(agents, func(a admin.Agent) bool { return node != "" && a.Node != node })
		if !slices.ContainsFunc(agents, func(a admin.Agent) bool { return a.Durable }) {
			return printList(p.stdout, asJSON, "NAME KIND NODE STATUS", agents, func(a admin.Agent) []any {
				return []any{a.Name, a.Kind, a.Node, a.Status}
			})
		}
		return printList(p.stdout, asJSON, "NAME KIND NODE STATUS DURABLE", agents, func(a admin.Agent) []any {
			return []any{a.Name, a.Kind, a.Node, a.Status, map[bool]string{true: "yes"}[a.Durable]}
		})
	})
}
