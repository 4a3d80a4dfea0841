package society

import (
	"context"
	"maps"
	"slices"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/relaying"
)

// verifyRelays checks the steps that lead from old to next against the rest of the society.
func (st *Store) verifyRelays(ctx context.Context, old, next part, steps []step, p *plan) error {
	limited := slices.ContainsFunc(steps, func(s step) bool { return s.object().typ == limitsType || s.object().typ == societyLimitsType })
	if limited {
		if err := st.verifyLimits(old, next); err != nil {
			return err
		}
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return !s.object().typ.relay })
	if len(steps) == 0 {
		return nil
	}
	var peers []Node
	if f := st.follower.Load(); f != nil {
		var err error
		if peers, err = (*f).Survey(ctx); err != nil {
			return err
		}
	}
	before, after := st.network(old, peers, nil), st.network(next, peers, p)
	for name := range before.relays { // a node that has gone since it was named must not block other edits
		after.nodes = append(after.nodes, before.get(name).wiring.Nodes...)
	}
	slices.Sort(after.nodes)
	after.nodes = slices.Compact(after.nodes)
	nesters := after.users(func(w relaying.Wiring) []string { return w.Nests })
	r := new(report)
	var touched []*relay
	for _, s := range steps {
		o := s.object()
		now := after.relays[o.name]
		if outer := nesters[o.identity()]; len(outer) > 0 && (now == nil || now.typ != o.typ) {
			return classed(ErrReferred, "%s cannot be removed: %s of node %s nests it; change or remove that first", o.id(), outer[0].identity, outer[0].home)
		}
		if s.next == nil {
			continue
		}
		touched = append(touched, now)
		if was := before.relays[o.name]; s.old == nil && p.from != nil && was != nil && was.typ == o.typ && was.isDurable() != o.isOn("durable") {
			r.add(o.sourceOf("durable"), durableIsFixed, o.id(), o.typ.name)
		}
	}
	if after.check(touched, r); len(r.faults) > 0 {
		return r.err()
	}
	return after.recheck(dependents(touched, after.users(reached)), before)
}

// verifyLimits refuses limits that are too low for one of the node's queues.
func (st *Store) verifyLimits(old, next part) error {
	if next.only(queueType) == nil {
		return nil
	}
	after := st.network(next, nil, nil)
	var queues []*relay
	for o := range next.each(queueType) {
		queues = append(queues, after.relays[o.name])
	}
	return after.recheck(queues, st.network(old, nil, nil))
}

// recheck passes over those that were at fault before, as with a stage that this
// build lacks: they must not stand in the way of an edit to something else.
func (n *network) recheck(relays []*relay, before *network) error {
	r := new(report)
	for _, x := range relays {
		earlier := new(report)
		if was := before.relays[x.name]; was != nil {
			before.check([]*relay{was}, earlier)
		}
		if len(earlier.faults) == 0 {
			n.check([]*relay{x}, r)
		}
	}
	return r.err()
}

// network returns the society with tree for this node: as it runs or, if p comes
// from a file, as it will once all nodes have taken that.
func (st *Store) network(tree part, peers []Node, p *plan) *network {
	n, file := newNetwork(st.society.in.catalog), st.file
	coming := p != nil && p.from != nil
	if coming {
		file = p.from.resolved
	}
	heard := map[string]bool{}
	for _, peer := range peers {
		n.nodes, heard[peer.Name] = append(n.nodes, peer.Name), true
		replaced := coming && p.file == nil && file.child(nodeType, peer.Name) != nil // by apply; a reload lets edits stand
		for _, a := range peer.Agents {
			if t := relayOfKind(a.Kind); t != nil && !replaced && (!coming || st.homes[a.Name] == "") {
				n.relays[a.Name] = &relay{identity: identity{t, a.Name}, home: peer.Name, spec: relaying.Spec(a.Kind, a.Params)}
			}
		}
	}
	running := maps.Clone(n.relays)
	for node := range file.each(nodeType) {
		if node.name != st.society.self && (coming || !heard[node.name]) {
			n.declare(node)
		}
	}
	if !coming {
		maps.Copy(n.relays, running)
	}
	n.declare(st.running(tree).child(nodeType, st.society.self))
	return n
}

func (x *relay) isDurable() bool {
	if x.declared != nil {
		return x.declared.isOn("durable")
	}
	var settings struct{ Durable bool }
	_ = params.Apply(x.spec, &settings) // which objects to the other keys
	return settings.Durable
}

// users returns, for each relay, those of its type that use it in some way, sorted by name.
func (n *network) users(uses func(relaying.Wiring) []string) map[identity][]*relay {
	all := map[identity][]*relay{}
	for _, name := range slices.Sorted(maps.Keys(n.relays)) {
		outer := n.get(name)
		for _, inner := range uses(outer.wiring) {
			id := identity{outer.typ, inner}
			all[id] = append(all[id], outer)
		}
	}
	return all
}

// dependents returns the other relays that use one of these, at any remove.
func dependents(inner []*relay, users map[identity][]*relay) []*relay {
	all, seen := slices.Clone(inner), map[*relay]bool{}
	for _, x := range inner {
		seen[x] = true
	}
	for i := 0; i < len(all); i++ {
		for _, outer := range users[all[i].identity] {
			if !seen[outer] {
				seen[outer], all = true, append(all, outer)
			}
		}
	}
	return all[len(inner):]
}

// checkOwnCircles refuses a circle that a changed file makes with the stored edits.
func checkOwnCircles(node *object, catalog Catalog, r *report) {
	n := newNetwork(catalog)
	w := walker{network: n, report: r, sound: map[*relay]bool{}, depth: map[*relay]int{}}
	for _, x := range n.declare(node) {
		w.visit(n.get(x.name))
	}
}
