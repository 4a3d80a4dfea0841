package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// meetTime is how long nodes that have all started may take to find each other.
const meetTime = 30 * time.Second

// nodeVariables are the settings that only one node can have.
var nodeVariables = []string{"ROVE_GOSSIP", "ROVE_ADVERTISE", "ROVE_ADMIN", "ROVE_JOIN", "ROVE_LISTEN", "ROVE_LINK_ADVERTISE"}

// plan is what "up" is to run.
type plan struct {
	flags society.Flags
	log   logging
	limit duration

	ownFile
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
until Ctrl-C or the end of --for. The nodes then stop together, and move no agents.
SIGHUP has every node apply the file again.`,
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
	p.addLogFlags(cmd, &pl.log)
	addWatchFlag(cmd, &pl.ownFile)
	cmd.Flags().Var(&pl.limit, "for", "stop this long after all nodes are ready")
	return cmd
}

func (p *program) load(pl *plan, file string) (err error) {
	if err := pl.read(file); err != nil {
		return err
	}
	pl.env = p.setup().Env
	if pl.config, err = p.check(pl, pl.text); err == nil {
		pl.first, err = pl.config.Self()
	}
	return err
}

// check reads a file's content as the first node would.
func (p *program) check(pl *plan, text []byte) (*society.Society, error) {
	as := func(name string) (*society.Society, error) {
		return node.Check(p.options(node.WithFileText(pl.path, text), node.WithFlags(pl.flags), node.WithName(name))...)
	}
	config, err := as("")
	if err != nil {
		return nil, err
	}
	if _, err := config.Self(); err != nil {
		return as(config.Nodes()[0].Name)
	}
	return config, nil
}

func (p *program) up(ctx context.Context, pl *plan) error {
	stop, abort, release := watchSignals(ctx, false)
	defer release()
	stop, quit := context.WithCancel(stop)
	defer quit()
	hangups := catchHangups()
	s := newSupervisor(p, len(pl.config.Nodes()))
	if err := s.start(stop, pl); err != nil {
		interrupted := stop.Err() != nil
		if s.dismiss(abort); interrupted {
			return nil
		}
		return err
	}
	for _, c := range s.children {
		p.note("node %s is ready: admin %s, gossip %s, pid %d", c.name, c.admin, cmp.Or(c.gossip, "none"), c.process.Pid)
	}
	p.note("the console is at %s", consoleURL(s.children[0].admin, pl.first, len(pl.config.Secrets()) > 0))
	if pl.limit > 0 {
		var cancel func()
		stop, cancel = context.WithTimeout(stop, time.Duration(pl.limit))
		defer cancel()
	}
	unfollow := pl.follow(stop, hangups, quit, func(_ context.Context, text []byte, err error) { s.reload(pl, text, err) })
	died := s.watch(stop)
	unfollow()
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
	b := briefing{File: pl.path, Text: pl.text, Env: pl.env, Database: pl.flags.Database}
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
	args := []string{"run", "--name", name, "--" + supervisedFlag, "--log-level", pl.log.level.String(), "--log-format", string(pl.log.format)}
	for _, flag := range [][]string{{"--society", pl.flags.Society}, {"--data", pl.flags.Data}, {"--store", pl.flags.Store}, {"--mts", pl.flags.MTS}, {"--join", strings.Join(join, ",")}} {
		if flag[1] != "" {
			args = append(args, flag...)
		}
	}
	if pl.flags.Insecure {
		args = append(args, "--insecure")
	}
	return append(args, "--", pl.path)
}
