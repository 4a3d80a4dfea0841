package admin

import (
	"context"
	"fmt"
	"net/url"

	routing "github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

func routingRoutes() []route {
	name := parameter{name: "route", typ: "string", help: "A route's name."}
	required := name
	required.required = true
	return []route{
		query("routes", "The society's routes, or one, with their targets and counts", routeList, name),
		query("route-audit", "A route's audit log, oldest first", routeAudit, required),
	}
}

func routeList(ctx context.Context, n *node.Node, q url.Values) ([]routing.Status, error) {
	if q.Has("route") {
		s, err := n.Route(ctx, q.Get("route"))
		return []routing.Status{s}, err
	}
	if err := n.Sync(ctx); err != nil {
		return nil, fmt.Errorf("list the routes: %w", err)
	}
	return n.Routes(ctx), nil
}

func routeAudit(ctx context.Context, n *node.Node, q url.Values) ([]routing.Record, error) {
	if !q.Has("route") {
		return nil, fault.Invalid.New("name the route, with ?route=NAME")
	}
	records, err := n.RouteAudit(ctx, q.Get("route"))
	return append([]routing.Record{}, records...), err
}

// Routes lists the society's routes or, with a name, that one.
func (c *Client) Routes(ctx context.Context, name string) ([]routing.Status, error) {
	q := url.Values{}
	if name != "" {
		q.Set("route", name)
	}
	return get[[]routing.Status](ctx, c, "routes", q)
}

// RouteAudit returns a route's audit log, oldest first.
func (c *Client) RouteAudit(ctx context.Context, name string) ([]routing.Record, error) {
	return get[[]routing.Record](ctx, c, "route-audit", url.Values{"route": {name}})
}
