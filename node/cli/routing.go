package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/agent/route"
)

// shownTargets is how many of a route's targets fit in the list of all routes.
const shownTargets = 4

func (p *program) routesCommand() *cobra.Command {
	var asJSON, audit bool
	cmd := &cobra.Command{
		Use:   "routes [ROUTE]",
		Short: "List the routes, or show one's targets or its audit log",
		Long: `List the routes, or show one's targets or its audit log.

TAKEN counts a route's messages. Of those, REFUSED came from a sender that is not
allowed, UNROUTED had no valid target, and OUTSTANDING are yet to be handled.`,
		Example:           fmt.Sprintf("  %[1]s routes\n  %[1]s routes orders --audit", p.name),
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(agentsOfKind(route.Kind)),
	}
	addJSONFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&audit, "audit", false, "show the route's audit log")
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		name := strings.Join(args, "")
		if audit {
			return p.printAudit(ctx, r, name, asJSON)
		}
		routes, err := r.Routes(ctx, name)
		if err == nil {
			err = printList(p.stdout, asJSON, "NAME NODE POLICY TARGETS TAKEN REFUSED UNROUTED OUTSTANDING PROBLEM", routes, routeRow)
		}
		if err != nil || asJSON || name == "" || len(routes) != 1 {
			return err
		}
		if _, err := fmt.Fprintln(p.stdout); err != nil {
			return err
		}
		return printTable(p.stdout, "TARGET REACHABLE HANDLED FAILED OUTSTANDING", routes[0].Targets, func(t route.Target) []any {
			return []any{t.Name, yesOrNo(t.Reachable), t.Handled, t.Failed, t.Outstanding}
		})
	})
}

func routeRow(s route.Status) []any {
	if s.Policy == "" {
		return []any{s.Name, s.Node, "", "", "", "", "", "", s.Problem}
	}
	var names []string
	for _, t := range s.Targets {
		names = append(names, t.Name)
	}
	return []any{s.Name, s.Node, s.Policy, someOf(names, shownTargets), s.Taken, s.Refused, s.Unrouted, s.Outstanding, s.Problem}
}

func (p *program) printAudit(ctx context.Context, r *remote, name string, asJSON bool) error {
	if name == "" {
		return errors.New("--audit needs the name of a route")
	}
	records, err := r.RouteAudit(ctx, name)
	if err != nil {
		return err
	}
	return printList(p.stdout, asJSON, "TIME SENDER TYPE SIZE TARGET OUTCOME", records, func(e route.Record) []any {
		return []any{e.Time.Format(fineTime), e.Sender, e.Type, e.Size, e.Target, e.Outcome}
	})
}
