package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

// revision is a version of one node.
type revision struct {
	Node string `json:"node"`
	society.Revision
}

func (p *program) historyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "history [NODE [VERSION]]",
		Short:             "List the nodes' latest versions, or show all that one version changed",
		Args:              takes(0, 2),
		ValidArgsFunction: p.completing(liveNodeNames),
	}
	addJSONFlag(cmd, &asJSON)
	return p.configClient(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		nodes := r.liveNodes()
		if len(args) > 0 {
			nodes = args[:1]
		}
		all, failed := r.history(ctx, nodes)
		if len(all) == 0 && failed != nil {
			return failed
		}
		if len(args) == 2 {
			return p.printRevision(all, args[1], asJSON)
		}
		return cmp.Or(printList(p.stdout, asJSON, "NODE VERSION TIME CAUSE CHANGES", all, func(v revision) []any {
			return []any{v.Node, v.Version, v.Time.Format(time.RFC3339), v.Cause, gist(v.Differences)}
		}), failed)
	})
}

// history returns the versions of the nodes that answer, oldest first.
func (r *remote) history(ctx context.Context, nodes []string) (all []revision, failed error) {
	for _, node := range nodes {
		revisions, err := r.History(ctx, node)
		for _, v := range revisions {
			all = append(all, revision{node, v})
		}
		failed = errors.Join(failed, ofNode(node, len(nodes), err))
	}
	if len(nodes) > 1 {
		slices.SortStableFunc(all, func(a, b revision) int { return a.Time.Compare(b.Time) })
	}
	return all, failed
}

func gist(differences []society.Difference) string {
	if len(differences) == 0 {
		return ""
	}
	text := abridged(differences[0].String(), 72)
	if len(differences) > 1 {
		text += fmt.Sprintf(" and %d more", len(differences)-1)
	}
	return text
}

func (p *program) printRevision(all []revision, arg string, asJSON bool) error {
	version, err := parseVersion(arg)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(v revision) bool { return v.Version == version })
	if i < 0 {
		return fmt.Errorf("the history has no version %d", version)
	}
	if asJSON {
		return printJSON(p.stdout, all[i:i+1])
	}
	var text strings.Builder
	for _, d := range all[i].Differences {
		text.WriteString(printable(d.String()) + "\n")
	}
	_, err = fmt.Fprint(p.stdout, text.String())
	return err
}

func parseVersion(arg string) (uint64, error) {
	version, err := strconv.ParseUint(arg, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a version; config history lists them", arg)
	}
	return version, nil
}

func (p *program) rollbackCommand() *cobra.Command {
	var req society.Request
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "rollback NODE [VERSION]",
		Short: "Make a node's configuration what it was at a version, by default the one before",
		Long: `Make a node's configuration what it was at a version, by default the one before.

The rollback is a new version, so a second one undoes it. A durable agent that it
takes out of the configuration runs on, and keeps its state.`,
		Args:              takes(1, 2),
		ValidArgsFunction: p.completing(liveNodeNames),
	}
	addChangeFlags(cmd, &req, &asJSON)
	return p.configClient(cmd, nodesTime, func(ctx context.Context, r *remote, args []string) (err error) {
		var version uint64
		if len(args) == 2 {
			version, err = parseVersion(args[1])
		} else {
			version, err = r.versionBefore(ctx, args[0], &req)
		}
		if err != nil {
			return err
		}
		o, err := r.Rollback(ctx, args[0], version, req)
		if err != nil {
			return err
		}
		return p.printOutcomes([]admin.Outcome{o}, asJSON, req.DryRun)
	})
}

// versionBefore also makes sure that the rollback undoes no edit that comes in between.
func (r *remote) versionBefore(ctx context.Context, node string, req *society.Request) (uint64, error) {
	all, err := r.History(ctx, node)
	if err != nil {
		return 0, err
	}
	if len(all) < 2 {
		return 0, fmt.Errorf("node %s has no earlier version", node)
	}
	req.IfVersion = cmp.Or(req.IfVersion, all[len(all)-1].Version)
	return all[len(all)-2].Version, nil
}
