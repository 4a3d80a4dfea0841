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
	"github.com/rove-agents/rove/internal/relaying"
	"github.com/rove-agents/rove/society"
)

// relays says how this program's queues, routes and pipelines are checked.
func (p *program) relays() society.Relays {
	return society.Relays(relaying.NewTable(map[string]relaying.Relay{
		relaying.Queue:    relayOf(nil, checkQueueSize),
		relaying.Route:    relayOf(routeWiring, func(s route.Settings, _ relaying.Place) error { return p.checkRoute(s) }),
		relaying.Pipeline: relayOf(pipelineWiring, p.checkPipeline),
	}))
}

// relayOf describes settings of type S. Either function may be nil.
func relayOf[S any](wire func(S) relaying.Wiring, check func(S, relaying.Place) error) relaying.Relay {
	r := relaying.Relay{Settings: reflect.TypeFor[S]()}
	if wire != nil {
		r.Wire = func(settings any) relaying.Wiring { return wire(*settings.(*S)) }
	}
	if check != nil {
		r.Check = func(settings any, at relaying.Place) error { return check(*settings.(*S), at) }
	}
	return r
}

func checkQueueSize(s queue.Settings, at relaying.Place) error {
	if at.MaxMessage == 0 { // that is at fault itself
		return nil
	}
	_, err := s.Resolve(queue.Size(at.MaxMessage))
	return err
}

func routeWiring(s route.Settings) relaying.Wiring { return relaying.Wiring{Sends: s.Receivers()} }

func pipelineWiring(s pipeline.Settings) (w relaying.Wiring) {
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
	kinds := []string{relaying.Queue, relaying.Route, relaying.Pipeline}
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
