package society

import (
	"reflect"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/relaying"
	"github.com/rove-agents/rove/internal/suggest"
)

// network is a society's relays, as far as one node knows them.
type network struct {
	catalog Catalog
	relays  map[string]*relay
	nodes   []string
}

type relay struct {
	identity
	home   string
	spec   []byte
	limits Limits
	// declared is nil if it was only heard of.
	declared *object

	decoded  bool
	settings any // nil unless they are valid
	wiring   relaying.Wiring
}

func newNetwork(catalog Catalog) *network {
	return &network{catalog: catalog, relays: map[string]*relay{}}
}

// declare adds a resolved node and its relays, in place of any with their names.
func (n *network) declare(node *object) (added []*relay) {
	n.nodes = append(n.nodes, node.name)
	limits := viewLimits(node.child(limitsType, ""))
	for _, o := range node.children {
		if o.typ.relay && o.name != "" {
			n.relays[o.name] = &relay{identity: o.identity(), home: node.name, limits: limits, declared: o}
			added = append(added, n.relays[o.name])
		}
	}
	return added
}

// get returns a relay with its settings decoded, or nil.
func (n *network) get(name string) *relay {
	x := n.relays[name]
	if x == nil || x.decoded {
		return x
	}
	x.decoded = true
	if x.declared != nil {
		v := relaySettings(x.declared)
		if v.holdsBroken() {
			return x
		}
		x.spec = v.appendJSON(nil, asResolved)
	}
	known := n.catalog.relay(x.typ)
	if known.Settings == nil || len(x.spec) > maxRelaySpec {
		return x
	}
	settings := reflect.New(known.Settings).Interface()
	if params.Apply(x.spec, settings) != nil {
		return x
	}
	if own, ok := settings.(checker); ok && guarded(own.Check) != nil {
		return x
	}
	if x.settings = settings; known.Wire != nil {
		x.wiring = known.Wire(settings)
	}
	return x
}

// reached returns the relays that w may lead to, the nested ones first.
func reached(w relaying.Wiring) []string { return slices.Concat(w.Nests, w.Sends) }

// mention returns where x's settings have a name.
func (x *relay) mention(name string) (at Source, shown string) {
	if x.declared == nil {
		return inEdit(""), name
	}
	at, shown = x.declared.at, name
	x.declared.attrs[settingsKey].scalars(func(v *value) {
		if v.text == name {
			if at = v.at; v.secret {
				shown = mask
			}
		}
	})
	return at, shown
}

// check applies the rules that span relays to some of them.
func (n *network) check(subjects []*relay, r *report) {
	w := walker{network: n, report: r, sound: map[*relay]bool{}, depth: map[*relay]int{}}
	for _, x := range subjects {
		if n.get(x.name) == x && w.visit(x) {
			n.checkOne(x, r)
		}
	}
}

func (n *network) checkOne(x *relay, r *report) {
	for _, node := range x.wiring.Nodes {
		if !slices.Contains(n.nodes, node) {
			at, shown := x.mention(node)
			r.add(at, "%s %q: the society has no node %.60q; %s", x.typ.name, x.name, shown, suggest.Hint(shown, slices.Compact(slices.Sorted(slices.Values(n.nodes)))))
		}
	}
	check := n.catalog.relay(x.typ).Check
	if check == nil {
		return
	}
	like := func(name string) any {
		if other := n.get(name); other != nil && other.typ == x.typ {
			return other.settings
		}
		return nil
	}
	place := relaying.Place{Name: x.name, MaxMessage: x.limits.Message, Like: like}
	switch cause := guarded(func() error { return check(x.settings, place) }); {
	case cause == nil:
	case x.declared == nil:
		r.add(inEdit(""), "%s %q of node %s: %v", x.typ.name, x.name, x.home, cause)
	default:
		reportCause(x.declared, relaySettings(x.declared), cause, r)
	}
}

// walker finds circles.
type walker struct {
	*network
	report *report
	path   []*relay
	depth  map[*relay]int // of those on the path
	sound  map[*relay]bool
}

// visit reports whether x and all that it nests are valid, and on no circle.
func (w *walker) visit(x *relay) bool {
	if sound, seen := w.sound[x]; seen {
		return sound
	}
	sound := x.settings != nil
	w.depth[x], w.path = len(w.path), append(w.path, x)
	for i, name := range reached(x.wiring) {
		next := w.get(name)
		if first, onPath := w.depth[next]; onPath {
			sound = false
			w.reportCircle(w.path[first:])
		} else if next != nil && !w.visit(next) && i < len(x.wiring.Nests) {
			sound = false
		}
	}
	delete(w.depth, x)
	w.sound[x], w.path = sound, w.path[:len(w.path)-1]
	return sound
}

func (w *walker) reportCircle(circle []*relay) {
	const mostShown = 12
	var ids []string
	for _, x := range circle[:min(len(circle), mostShown)] {
		ids = append(ids, x.String())
	}
	if len(circle) > mostShown {
		ids = append(ids, "...")
	}
	at, _ := circle[0].mention(circle[1%len(circle)].name)
	w.report.add(at, "messages would go round in a circle: %s -> %s; remove one of its steps", strings.Join(ids, " -> "), circle[0].identity)
}

// checkWiring checks the relays of a whole file.
func checkWiring(root *object, catalog Catalog, r *report) {
	n := newNetwork(catalog)
	var all []*relay
	for node := range root.each(nodeType) {
		added := n.declare(node)
		if len(added) > maxRelays {
			r.add(added[maxRelays].declared.at, tooManyRelays, maxRelays)
			return
		}
		all = append(all, added...)
	}
	n.check(all, r)
}
