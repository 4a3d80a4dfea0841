package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) drainCommand() *cobra.Command {
	return p.client(&cobra.Command{
		Use:   "drain NODE",
		Short: "Move every agent off a node, and shut it down",
		Long: `Move every agent off a node, and shut it down.

If some cannot be moved, it names them and the node goes back to work.`,
		Args:              takes(1, 1),
		ValidArgsFunction: p.completing(liveNodeNames),
	}, nodesTime, func(ctx context.Context, r *remote, args []string) error {
		node := args[0]
		err := withProgress(func() error { return r.Drain(ctx, node) }, func(ctx context.Context) (int, bool) {
			view, _ := probe(ctx, r.Client) // if the node that is asked has gone, so has the need
			i := slices.IndexFunc(view.Members, func(m admin.Member) bool { return m.Name == node && m.Live() })
			if i < 0 {
				return 0, false
			}
			return view.Members[i].Agents, true
		}, func(left int) { p.note("draining %s: %s left", node, counted(left, "agent")) })
		if err == nil {
			p.note("%s is drained, and has left", node)
		}
		return err
	})
}

func (p *program) forgetCommand() *cobra.Command {
	return p.client(&cobra.Command{
		Use:   "forget NODE",
		Short: "Give up on a node, and start its agents afresh on the others",
		Long: `Declare that a node which has failed, or left with agents, will not return.

Its agents start afresh on other nodes, where their mail reaches them.
If the node was only cut off, it shuts down when it hears of this.`,
		Args:              takes(1, 1),
		ValidArgsFunction: p.completing(lostNodeNames),
	}, nodesTime, func(ctx context.Context, r *remote, args []string) error { return r.Forget(ctx, args[0]) })
}

func (p *program) rebalanceCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "rebalance", Short: "Move declared agents home, and even out the rest", Args: takes(0, 0)}
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, nodesTime, func(ctx context.Context, r *remote, _ []string) error {
		moves, err := r.Rebalance(ctx)
		if err != nil {
			return err
		}
		err = printList(p.stdout, asJSON, "AGENT FROM TO ERROR", moves, func(m admin.Relocation) []any {
			return []any{m.Agent, m.From, m.To, m.Error}
		})
		if failed := slices.DeleteFunc(slices.Clone(moves), func(m admin.Relocation) bool { return m.Error == "" }); len(failed) > 0 {
			return fmt.Errorf("%d of %s failed", len(failed), counted(len(moves), "move"))
		}
		return err
	})
}
