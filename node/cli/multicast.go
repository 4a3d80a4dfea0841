package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) multicastCommand() *cobra.Command {
	var m admin.Multicast
	cmd := &cobra.Command{
		Use:   "multicast {--all | --node N | --kind K | --group G} TYPE [JSON]",
		Short: "Send a message to many agents",
		Long: `Send a message to many agents. It returns once the copies are queued; those that
are not handled become dead letters.` + messageHelp,
		Example: fmt.Sprintf(`  %s multicast --kind counter Add '{"N": 2}'`, p.name),
		Args:    takes(1, 2),
		PreRunE: func(_ *cobra.Command, args []string) error {
			single, err := messageOf(append([]string{""}, args...))
			m.Type, m.Body = single.Type, single.Body
			return err
		},
	}
	cmd.Flags().BoolVar(&m.Everyone, "all", false, "to every agent of the society")
	p.addNodeFlag(cmd, &m.Node, "to the agents on this `node`")
	cmd.Flags().StringVar(&m.Kind, "kind", "", "to the agents of this `kind`")
	cmd.Flags().StringVar(&m.Group, "group", "", "to the agents that have joined this `group`")
	addEncryptedFlag(cmd, &m.Encrypted)
	cmd.MarkFlagsOneRequired("all", "node", "kind", "group")
	cmd.MarkFlagsMutuallyExclusive("all", "node", "kind", "group")
	// This fails only for a flag that is missing or has its completion.
	_ = cmd.RegisterFlagCompletionFunc("kind", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return p.completing(kindNames)(cmd, nil, typed)
	})
	return p.client(cmd, askTime, func(ctx context.Context, r *remote, _ []string) error {
		copies, err := r.Multicast(ctx, m)
		if err == nil {
			_, err = fmt.Fprintf(p.stdout, "sent to %s\n", counted(copies, "agent"))
		}
		return err
	})
}
