package node

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/society"
)

// relays says how this program's queues, routes and pipelines are checked.
func (p *program) relays() map[society.Type]society.Relay {
	return map[society.Type]society.Relay{
		society.TypeQueue:    relayOf(nil, checkQueueSize),
		society.TypeRoute:    relayOf(routeWiring, func(s route.Settings, _ society.Place) error { return p.checkRoute(s) }),
		society.TypePipeline: relayOf(pipelineWiring, p.checkPipeline),
	}
}

// relayOf describes settings of type S. Either function may be nil.
func relayOf[S any](wire func(S) society.Wiring, check func(S, society.Place) error) society.Relay {
	r := society.Relay{Settings: reflect.TypeFor[S]()}
	if wire != nil {
		r.Wire = func(settings any) society.Wiring { return wire(*settings.(*S)) }
	}
	if check != nil {
		r.Check = func(settings any, at society.Place) error { return check(*settings.(*S), at) }
	}
	return r
}

func checkQueueSize(s queue.Settings, at society.Place) error {
	if at.Limits.Message == 0 { // that is at fault itself
		return nil
	}
	_, err := s.Resolve(queue.Size(at.Limits.Message))
	return err
}

func routeWiring(s route.Settings) society.Wiring { return society.Wiring{Sends: s.Receivers()} }

func pipelineWiring(s pipeline.Settings) (w society.Wiring) {
	for _, step := range s.Stages {
		if step.Pipeline != "" {
			w.Nests = append(w.Nests, step.Pipeline)
		}
		if step.Node != "" {
			w.Nodes = append(w.Nodes, step.Node)
		}
	}
	if s.To != "" {
		w.Sends = []string{s.To}
	}
	return w
}

// Survey reads the white pages, where each relay's entry has its settings.
func (f follower) Survey(ctx context.Context) ([]society.Node, error) {
	n := f.n
	if err := n.wait(ctx, n.host.Sync); err != nil {
		return nil, err
	}
	homes := map[string][]society.Agent{}
	for _, m := range n.Members() {
		homes[m.Name] = nil // also if it has failed, since stages wait for it
	}
	kinds := []string{society.TypeQueue.Kind(), society.TypeRoute.Kind(), society.TypePipeline.Kind()}
	for _, e := range n.pages.List("") {
		if !slices.Contains(kinds, e.Kind) {
			continue
		}
		if spec := specOf(e); spec.GetHome() != n.Name() {
			home := cmp.Or(spec.GetHome(), e.Node)
			homes[home] = append(homes[home], society.Agent{Name: e.Name, Kind: e.Kind, Params: spec.GetParams()})
		}
	}
	var nodes []society.Node
	for _, name := range slices.Sorted(maps.Keys(homes)) {
		nodes = append(nodes, society.Node{Name: name, Agents: homes[name]})
	}
	return nodes, nil
}
