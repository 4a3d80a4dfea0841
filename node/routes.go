package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/suggest"
	routing "github.com/rove-agents/rove/node/internal/route"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/society"
)

// WithRouteFunc gives routes a function to choose by, under a name. Every node that
// such a route may move to needs it.
func WithRouteFunc(name string, f route.Func) Option {
	return func(o *setup.Options) {
		if o.RouteFuncs == nil {
			o.RouteFuncs = map[string]route.Func{}
		}
		o.RouteFuncs[name] = f
	}
}

// SetRoute declares a route, on this node unless [agent.On] says otherwise, or replaces
// the settings of one on any node. After nil they are stored, and apply to all that the
// route takes from then on. [Node.Remove] ends it.
func (n *Node) SetRoute(ctx context.Context, name string, s route.Settings, options ...agent.SpawnOption) error {
	return n.declareRelay(ctx, society.TypeRoute, name, s, options...)
}

// EditRoute is [Node.SetRoute] for a part of a route's settings. It calls change again
// if another edit comes first.
func (n *Node) EditRoute(ctx context.Context, name string, change func(*route.Settings) error) error {
	return editRelay(ctx, n, society.TypeRoute, name, change)
}

// Route returns the status of a route on any node.
func (n *Node) Route(ctx context.Context, name string) (route.Status, error) {
	report, err := n.askRoute(ctx, name, routing.AskStatus)
	return report.Status, err
}

// RouteAudit returns a route's audit log, oldest first.
func (n *Node) RouteAudit(ctx context.Context, name string) ([]route.Record, error) {
	report, err := n.askRoute(ctx, name, routing.AskAudit)
	return report.Audit, err
}

// Routes returns the status of each of the society's routes, sorted by name. One that
// does not answer has only its name, its node and a problem.
func (n *Node) Routes(ctx context.Context) []route.Status {
	return inParallel(n.agentsOfKind(route.Kind), agentsAtOnce, func(a Agent) route.Status {
		if a.Status != Running {
			return route.Status{Name: a.Name, Node: a.Node, Problem: "it is " + string(a.Status)}
		}
		status, err := n.Route(ctx, a.Name)
		if err != nil {
			return route.Status{Name: a.Name, Node: a.Node, Problem: err.Error()}
		}
		return status
	})
}

func (n *Node) askRoute(ctx context.Context, name, request string) (routing.Report, error) {
	answer, err := n.command(ctx, name, route.Kind, []byte(request))
	if err != nil {
		return routing.Report{}, err
	}
	return routing.Decode(answer)
}

// routeKind returns the kind of routes, which can run after [Node.serveRoutes].
func (p *program) routeKind() agent.Kind {
	p.routing = &routing.Env{Funcs: p.RouteFuncs}
	return routing.Kind(p.routing)
}

func (n *Node) serveRoutes() {
	n.program.routing.KindOf = func(name string) string {
		e, _ := n.pages.Lookup(name)
		return e.Kind
	}
	n.program.routing.Depth = func(ctx context.Context, name string) (int, error) {
		q, err := n.Queue(ctx, name)
		return q.Ready + q.Delayed + q.InFlight, errors.Join(err, q.Err)
	}
}

// checkRoute finds what [route.Settings.Check] cannot know.
func (p *program) checkRoute(s route.Settings) error {
	if s.Policy != route.ByFunc || p.RouteFuncs[s.Func] != nil {
		return nil
	}
	hint := "register it with node.WithRouteFunc"
	if others := slices.Sorted(maps.Keys(p.RouteFuncs)); len(others) > 0 && !slices.Contains(others, s.Func) {
		hint = suggest.Hint(s.Func, others)
	}
	return fmt.Errorf("func: this program has no function %.64q; %s", s.Func, hint)
}
