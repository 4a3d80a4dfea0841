package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func (p *program) runCommand() *cobra.Command {
	var flags society.Flags
	var level slog.Level
	var supervised bool
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Run one node",
		Long: `Run one node of a society file, or with --join a node that no file lists.

SIGTERM or Ctrl-C moves its agents to other nodes and then ends it.
A second signal ends it at once.`,
		Example: "  " + p.name + " run society.yaml --name a\n  " + p.name + " run --name d --join 127.0.0.1:7101",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if supervised {
				return p.runSupervised(cmd.Context(), level, flags)
			}
			return p.run(cmd.Context(), level, fromFile(args, flags))
		},
	}
	addNodeFlags(cmd, &flags)
	addLogFlag(cmd, &level)
	cmd.Flags().BoolVar(&supervised, supervisedFlag, false, "take orders from up")
	cmd.Flags().Lookup(supervisedFlag).Hidden = true
	return cmd
}

// fromFile returns the options for a command's flags and its file, if it has one.
func fromFile(args []string, flags society.Flags) []node.Option {
	if len(args) == 0 {
		return []node.Option{node.WithFlags(flags)}
	}
	return []node.Option{node.WithFile(args[0]), node.WithFlags(flags)}
}

func (p *program) run(ctx context.Context, level slog.Level, options []node.Option) error {
	stop, abort, release := watchSignals(ctx, false)
	defer release()
	s, err := p.serve(stop, newLogHandler(p.stderr, level, false), slog.LevelDebug, options...)
	if err != nil {
		if stop.Err() != nil {
			return nil
		}
		return err
	}
	defer s.release()
	s.logger.Info("ready", "society", s.Society(), "gossip", s.GossipAddress(), "admin", s.admin, "agents", s.Count(s.Name()))
	select {
	case <-s.Done():
		return s.ended()
	case <-stop.Done():
		return s.drain(abort)
	}
}
