package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

// The commands' time-outs, unless --timeout gives another.
const (
	// askTime is longer than the default grace for an unknown name, so that it is reported as one.
	askTime  = 10 * time.Second
	listTime = 30 * time.Second
	// nodesTime leaves it to the node's limits.
	nodesTime = 0
)

// remote is a running society, as reached through one of its nodes.
type remote struct {
	*admin.Client
	view   admin.View
	secret string
}

// action is the work of a client command.
type action func(ctx context.Context, r *remote, args []string) error

// client makes cmd a command that calls a running society.
func (p *program) client(cmd *cobra.Command, timeout time.Duration, act action) *cobra.Command {
	limit := duration(timeout)
	usage := "how long to wait"
	if timeout == nodesTime {
		usage += " (default as the node's limits say)"
	}
	cmd.Flags().Var(&limit, "timeout", usage)
	cmd.Flags().String("admin", "", "the admin `address` of any node (default $ROVE_ADMIN, or the society that is up on this machine)")
	cmd.Flags().String("society", "", "the society's `name`, if several are up on this machine")
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkText(args); err != nil {
			return err
		}
		ctx := cmd.Context()
		if limit > 0 {
			var cancel func()
			ctx, cancel = context.WithTimeout(ctx, time.Duration(limit))
			defer cancel()
		}
		r, err := p.connect(ctx, cmd)
		if err == nil {
			err = act(ctx, r, args)
		}
		if err != nil && !errors.Is(err, errReported) {
			return errors.New(printable(err.Error())) // on one line, whatever a handler put in it
		}
		return err
	}
	return cmd
}

// connect finds the node that a client command's flags lead to.
func (p *program) connect(ctx context.Context, cmd *cobra.Command) (*remote, error) {
	flag := func(name string) string { return cmd.Flags().Lookup(name).Value.String() }
	r := &remote{secret: p.secret() + "," + p.spareSecret}
	address := cmp.Or(flag("admin"), os.Getenv("ROVE_ADMIN"))
	if address == "" {
		s, err := p.discover(ctx, cmp.Or(flag("society"), os.Getenv("ROVE_SOCIETY")), r.secret)
		r.Client, r.view = admin.NewClient(s.Admin, r.secret), s.view
		return r, err
	}
	r.Client = admin.NewClient(address, r.secret)
	var err error
	if r.view, err = probe(ctx, r.Client); err == nil && flag("society") != "" && flag("society") != r.view.Society {
		err = fmt.Errorf("the node at %s belongs to society %s, not %s", address, r.view.Society, flag("society"))
	}
	return r, err
}

// reach returns a client of a member itself.
func (r *remote) reach(ctx context.Context, name string) (*admin.Client, error) {
	i := slices.IndexFunc(r.view.Members, func(m admin.Member) bool { return m.Name == name })
	switch {
	case name == r.view.Node:
		return r.Client, nil
	case i < 0:
		return nil, errors.New("the society has no such node")
	case !r.view.Members[i].Live():
		return nil, fmt.Errorf("it has %s", r.view.Members[i].Status)
	case r.view.Members[i].Admin == "":
		return nil, errors.New("it serves no admin API")
	}
	// Another machine's loopback address can lead to a different node from here.
	client := admin.NewClient(r.view.Members[i].Admin, r.secret)
	view, err := probe(ctx, client)
	if err == nil && (view.Society != r.view.Society || view.Node != name) {
		err = fmt.Errorf("from here, its admin address %s leads to node %s of %s", r.view.Members[i].Admin, view.Node, view.Society)
	}
	return client, err
}

// onlyOr returns the nodes for [fromEach], given the value of --node.
func onlyOr(node string) []string {
	if node == "" {
		return nil
	}
	return []string{node}
}

// fromEach calls the named nodes at once, or all live ones, and returns in order
// what those that answered gave. It names the others, and then fails as well.
func fromEach[T any](ctx context.Context, p *program, r *remote, nodes []string, call func(string, *admin.Client) (T, error)) (answers []T, failed error) {
	if len(nodes) == 0 {
		nodes = r.liveNodes()
	}
	results, errs := make([]T, len(nodes)), make([]error, len(nodes))
	var calls sync.WaitGroup
	for i, name := range nodes {
		calls.Go(func() {
			var client *admin.Client
			if client, errs[i] = r.reach(ctx, name); errs[i] == nil {
				results[i], errs[i] = call(name, client)
			}
		})
	}
	calls.Wait()
	for i, err := range errs {
		if err != nil {
			p.note("%s: no answer from node %s: %v", p.name, nodes[i], err)
			failed = errReported
		} else {
			answers = append(answers, results[i])
		}
	}
	return answers, failed
}

func (r *remote) liveNodes() (names []string) {
	for _, m := range r.view.Members {
		if m.Live() {
			names = append(names, m.Name)
		}
	}
	return names
}
