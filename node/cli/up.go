package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

const (
	// meetTime is how long nodes that have all started may take to find each other.
	meetTime = 30 * time.Second
	// maxFile is just over what a society file may hold, so that the reader says so.
	maxFile = 64<<20 + 1
)

// nodeVariables are the settings that only one node can have.
var nodeVariables = []string{"ROVE_GOSSIP", "ROVE_ADVERTISE", "ROVE_ADMIN", "ROVE_JOIN", "ROVE_LISTEN", "ROVE_LINK_ADVERTISE"}

// plan is what "up" is to run.
type plan struct {
	flags society.Flags
	level slog.Level
	limit duration

	file   string
	text   []byte
	env    []string
	config *society.Society
	// first starts ahead of the others, which join it. The nodeVariables are its.
	first society.Node
}

func (p *program) upCommand() *cobra.Command {
	var pl plan
	cmd := &cobra.Command{
		Use:   "up FILE",
		Short: "Run every node of a society file on this machine",
		Long: `Run every node of a society file on this machine, each in a process of its own,
until Ctrl-C or the end of --for. The nodes then stop together, and move no agents.`,
		Example: "  " + p.name + " up society.yaml --for 10s",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := p.load(&pl, args[0]); err != nil {
				return err
			}
			return p.up(cmd.Context(), &pl)
		},
	}
	addSocietyFlags(cmd, &pl.flags)
	addLogFlag(cmd, &pl.level)
	cmd.Flags().Var(&pl.limit, "for", "stop this long after all nodes are ready")
	return cmd
}

// load reads the file once for all nodes, since it may change or be a pipe.
func (p *program) load(pl *plan, file string) error {
	f, err := os.Open(file)
	if err == nil {
		pl.text, err = io.ReadAll(io.LimitReader(f, maxFile))
		err = cmp.Or(err, f.Close())
	}
	if err != nil {
		return fmt.Errorf("read the society file: %w", err)
	}
	pl.file, pl.env = file, p.setup().Env
	check := func(name string) (err error) {
		pl.config, err = node.Check(p.options(node.WithFileText(file, pl.text), node.WithFlags(pl.flags), node.WithName(name))...)
		return err
	}
	if err := check(""); err != nil {
		return err
	}
	if pl.first, err = pl.config.Self(); err == nil {
		return nil
	}
	if err := check(pl.config.Nodes()[0].Name); err != nil {
		return err
	}
	pl.first, err = pl.config.Self()
	return err
}

func (p *program) up(ctx context.Context, pl *plan) error {
	stop, abort, release := watchSignals(ctx, false)
	defer release()
	s := newSupervisor(p, len(pl.config.Nodes()))
	if err := s.start(stop, pl); err != nil {
		interrupted := stop.Err() != nil
		if s.dismiss(abort); interrupted {
			return nil
		}
		return err
	}
	for _, c := range s.children {
		p.note("node %s is ready: admin %s, gossip %s, pid %d", c.name, c.admin, c.gossip, c.process.Pid)
	}
	if pl.limit > 0 {
		var cancel func()
		stop, cancel = context.WithTimeout(stop, time.Duration(pl.limit))
		defer cancel()
	}
	died := s.watch(stop)
	last := s.summarize(abort, pl.config)
	s.dismiss(abort)
	if err := cmp.Or(died, context.Cause(abort)); err != nil {
		return err
	}
	return p.conclude(last)
}

// start runs the nodes, and returns when each has met the others. They choose
// their own ports, so the first must be up before the rest know where to join.
func (s *supervisor) start(ctx context.Context, pl *plan) error {
	nodes := pl.config.Nodes()
	b := briefing{File: pl.file, Text: pl.text, Env: pl.env, Database: pl.flags.Database}
	for _, n := range nodes {
		b.Peers = append(b.Peers, n.Name)
	}
	if err := s.launch(pl.first.Name, pl.args(pl.first.Name, nil), b); err != nil {
		return err
	}
	if err := s.await(ctx, hasStarted); err != nil {
		return err
	}
	b.Env = slices.DeleteFunc(slices.Clone(b.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(nodeVariables, name)
	})
	for _, n := range nodes {
		if n.Name == pl.first.Name {
			continue
		}
		if err := s.launch(n.Name, pl.args(n.Name, append(n.Join, s.children[0].gossip)), b); err != nil {
			return err
		}
	}
	if err := s.await(ctx, hasStarted); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, meetTime)
	defer cancel()
	err := s.await(ctx, hasMet)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("node %s has not met all the others after %v; are their advertised addresses right?", s.lagging(hasMet).name, meetTime)
	}
	return err
}

// args are the arguments of a node's process.
func (pl *plan) args(name string, join []string) []string {
	args := []string{"run", "--name", name, "--" + supervisedFlag, "--log-level", pl.level.String()}
	for _, flag := range [][]string{{"--society", pl.flags.Society}, {"--data", pl.flags.Data}, {"--join", strings.Join(join, ",")}} {
		if flag[1] != "" {
			args = append(args, flag...)
		}
	}
	return append(args, "--", pl.file)
}
