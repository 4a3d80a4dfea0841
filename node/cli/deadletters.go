package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) deadLettersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "dead-letters",
		Short: "List the messages that were not handled, with the cause",
		Long: `List the messages that were not handled, with the cause; --json shows their content too.

Each is kept by its sender's node, so this asks every live node at its own admin
address. It names those that do not answer, and then fails.`,
		Args: takes(0, 0),
	}
	addJSONFlag(cmd, &asJSON)
	cmd.AddCommand(p.resendCommand())
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, _ []string) error {
		lists, failed := fromEach(ctx, p, r, nil, func(_ string, c *admin.Client) ([]admin.DeadLetter, error) { return c.DeadLetters(ctx) })
		letters := slices.Concat(lists...)
		slices.SortStableFunc(letters, func(a, b admin.DeadLetter) int { return a.Time.Compare(b.Time) })
		return cmp.Or(printList(p.stdout, asJSON, "ID TIME FROM TO TYPE CAUSE", letters, func(d admin.DeadLetter) []any {
			return []any{fmt.Sprintf("%s:%d", d.Node, d.ID), d.Time.Format(time.RFC3339), d.From, d.To, d.Type, d.Cause}
		}), failed)
	})
}

func (p *program) resendCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "resend {ID... | --all}",
		Short: "Send dead letters again",
		Long: `Send dead letters again, oldest first, and take them off the list.
One that fails again returns to the list under a new id.`,
		Example: "  " + p.name + " dead-letters resend a:1 b:7",
		Args: func(cmd *cobra.Command, args []string) error {
			if all {
				return takes(0, 0)(cmd, args)
			}
			return takes(1, many)(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "resend those of every live node")
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		ids, err := parseLetterIDs(args)
		if err != nil {
			return err
		}
		results, failed := fromEach(ctx, p, r, slices.Sorted(maps.Keys(ids)), func(node string, c *admin.Client) (resending, error) {
			return resend(ctx, c, ids[node])
		})
		var sum resending
		for _, result := range results {
			sum = resending{sum.wanted + result.wanted, sum.sent + result.sent}
		}
		_, err = fmt.Fprintf(p.stdout, "resent %s\n", counted(sum.sent, "message"))
		if sum.sent < sum.wanted {
			err = errors.Join(err, fmt.Errorf("%d of %d were not resent: no longer listed, or too large to keep", sum.wanted-sum.sent, sum.wanted))
		}
		return cmp.Or(err, failed)
	})
}

type resending struct{ wanted, sent int }

// resend resends all of a node's dead letters if ids is empty.
func resend(ctx context.Context, c *admin.Client, ids []uint64) (resending, error) {
	if len(ids) == 0 {
		letters, err := c.DeadLetters(ctx)
		if err != nil {
			return resending{}, err
		}
		for _, d := range letters {
			ids = append(ids, d.ID)
		}
	}
	sent, err := c.Resend(ctx, ids...)
	return resending{len(ids), sent}, err
}

// parseLetterIDs sorts ids such as "a:7" by node. A node's name may hold colons too.
func parseLetterIDs(args []string) (map[string][]uint64, error) {
	ids := map[string][]uint64{}
	for _, arg := range args {
		colon := strings.LastIndexByte(arg, ':')
		id, err := strconv.ParseUint(arg[colon+1:], 10, 64)
		if colon <= 0 || err != nil {
			return nil, fmt.Errorf("%q is not a dead letter's id; write NODE:NUMBER, as the list does", arg)
		}
		if node := arg[:colon]; !slices.Contains(ids[node], id) {
			ids[node] = append(ids[node], id)
		}
	}
	return ids, nil
}
