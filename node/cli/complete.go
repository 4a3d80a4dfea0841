package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completeTime is how long a press of Tab may take.
const completeTime = 2 * time.Second

// source lists the names that an argument can be.
type source func(ctx context.Context, r *remote) []string

// completing completes each argument from the source in its place.
func (p *program) completing(sources ...source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(sources) || sources[len(args)] == nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completeTime)
		defer cancel()
		r, err := p.connect(ctx, cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		names := slices.DeleteFunc(sources[len(args)](ctx, r), func(name string) bool { return !strings.HasPrefix(name, typed) })
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

// addNodeFlag adds --node, and completes it.
func (p *program) addNodeFlag(cmd *cobra.Command, node *string, usage string) {
	cmd.Flags().StringVar(node, "node", "", usage)
	// This fails only for a flag that is missing or has its completion.
	_ = cmd.RegisterFlagCompletionFunc("node", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return p.completing(liveNodeNames)(cmd, nil, typed)
	})
}

func agentNames(ctx context.Context, r *remote) []string { return agentsOfKind("")(ctx, r) }

// agentsOfKind takes "" for any kind.
func agentsOfKind(kind string) source {
	return func(ctx context.Context, r *remote) (names []string) {
		agents, _ := r.Agents(ctx, "") // a shell has no place for an error
		for _, a := range agents {
			if kind == "" || a.Kind == kind {
				names = append(names, a.Name)
			}
		}
		return names
	}
}

func liveNodeNames(_ context.Context, r *remote) []string { return r.liveNodes() }

func lostNodeNames(_ context.Context, r *remote) (names []string) {
	for _, m := range r.view.Members {
		if !m.Live() {
			names = append(names, m.Name)
		}
	}
	return names
}

func kindNames(_ context.Context, r *remote) (names []string) {
	for _, m := range r.view.Members {
		names = append(names, m.Kinds...)
	}
	return names
}
