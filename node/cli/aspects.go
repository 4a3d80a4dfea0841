package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

func (p *program) aspectsCommand() *cobra.Command {
	var asJSON bool
	var node string
	cmd := &cobra.Command{
		Use:   "aspects [TYPE [ROUTE]]",
		Short: "List each node's aspects in order, or print the reports of one",
		Long: `List each node's aspects in order, or print the reports of one.

The reports are one JSON object, with a key for each node that has the aspect. With
a ROUTE that the aspect has added to the admin API, it has the answers to a GET of that.`,
		Example:           fmt.Sprintf("  %[1]s aspects statistics\n  %[1]s aspects agent-status 'agent?name=counter'", p.name),
		Args:              takes(0, 2),
		ValidArgsFunction: p.completing(aspectTypes),
	}
	addJSONFlag(cmd, &asJSON)
	p.addNodeFlag(cmd, &node, "only those of this `node`")
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		if len(args) > 0 {
			return p.printReports(ctx, r, onlyOr(node), args[0], append(args, "")[1])
		}
		lists, failed := fromEach(ctx, p, r, onlyOr(node), func(_ string, c *admin.Client) ([]admin.Aspect, error) { return c.Aspects(ctx) })
		if len(lists) == 0 {
			return failed
		}
		return cmp.Or(printList(p.stdout, asJSON, "NODE ASPECT REPORT", slices.Concat(lists...), func(a admin.Aspect) []any {
			return []any{a.Node, a.Type, yesOrNo(a.Reports)}
		}), failed)
	})
}

func (p *program) printReports(ctx context.Context, r *remote, nodes []string, aspect, route string) error {
	answers, failed := fromAspect[json.RawMessage](ctx, p, r, nodes, aspect, route, nil)
	if len(answers) == 0 {
		return failed
	}
	return cmp.Or(printJSON(p.stdout, answers), failed)
}

// fromAspect is [fromEach] for [admin.Client.CallAspect]. It passes over the nodes
// that do not have what is asked for, unless none has.
func fromAspect[T any](ctx context.Context, p *program, r *remote, nodes []string, aspect, route string, in any) (map[string]T, error) {
	type answer struct {
		node    string
		value   T
		refusal error
	}
	all, failed := fromEach(ctx, p, r, nodes, func(node string, c *admin.Client) (answer, error) {
		a := answer{node: node}
		err := c.CallAspect(ctx, aspect, route, in, &a.value)
		if errors.Is(err, society.ErrNotFound) || errors.Is(err, agent.ErrInvalid) {
			a.refusal, err = err, nil
		}
		return a, err
	})
	values, missing := map[string]T{}, error(nil)
	for _, a := range all {
		switch {
		case a.refusal == nil:
			values[a.node] = a.value
		case errors.Is(a.refusal, agent.ErrInvalid):
			failed = a.refusal
		case missing == nil:
			missing = a.refusal
		}
	}
	if len(values) > 0 || missing == nil || errors.Is(failed, agent.ErrInvalid) {
		return values, failed
	}
	if len(all) > 1 {
		missing = fmt.Errorf("%w, nor does any other node", missing)
	}
	return nil, missing
}

func aspectTypes(ctx context.Context, r *remote) (types []string) {
	aspects, _ := r.Aspects(ctx) // a shell has no place for an error
	for _, a := range aspects {
		types = append(types, a.Type)
	}
	return types
}
