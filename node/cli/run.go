package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func (p *program) runCommand() *cobra.Command {
	var flags society.Flags
	var log logging
	var supervised bool
	var file ownFile
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Run one node",
		Long: `Run one node of a society file, or with --join a node that no file lists.

SIGTERM or Ctrl-C moves its agents to other nodes and then ends it.
A second signal ends it at once. SIGHUP applies the file again.`,
		Example: "  " + p.name + " run society.yaml --name a\n  " + p.name + " run --name d --join 127.0.0.1:7101",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if supervised {
				return p.runSupervised(cmd.Context(), log, flags)
			}
			options := []node.Option{node.WithFlags(flags)}
			if own := p.setup(); len(args) == 0 && own.File != "" && own.FileText == nil {
				args = []string{own.File}
			}
			if len(args) > 0 {
				if err := file.read(args[0]); err != nil {
					return err
				}
				options = append(options, node.WithFileText(file.path, file.text))
			} else if file.watch {
				return errors.New("--watch needs a file")
			}
			return p.run(cmd.Context(), log, file, options)
		},
	}
	addNodeFlags(cmd, &flags)
	p.addLogFlags(cmd, &log)
	addWatchFlag(cmd, &file)
	cmd.Flags().BoolVar(&supervised, supervisedFlag, false, "take orders from up")
	cmd.Flags().Lookup(supervisedFlag).Hidden = true
	return cmd
}

func (p *program) run(ctx context.Context, log logging, file ownFile, options []node.Option) error {
	stop, abort, release := watchSignals(ctx, false)
	defer release()
	stop, quit := context.WithCancel(stop)
	defer quit()
	hangups := catchHangups()
	s, err := p.serve(stop, log.handler(p.stderr, false), slog.LevelDebug, options...)
	if err != nil {
		if stop.Err() != nil {
			return nil
		}
		return err
	}
	defer s.release()
	defer file.follow(stop, hangups, quit, s.reload)()
	s.logger.Info("ready", "society", s.Society(), "gossip", s.GossipAddress(), "admin", s.admin, "agents", s.Count(s.Name()), "console", s.console)
	select {
	case <-s.Done():
		return s.ended()
	case <-stop.Done():
		return s.drain(abort)
	}
}
