package society

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/suggest"
)

// Version returns the store's version, which every edit raises.
func (st *Store) Version() uint64 { return st.current.Load().version }

// Node returns the node as it runs: the stored one, with defaults, variables and
// flags layered over it. An agent that an earlier build declared may be of a kind
// that is now unknown.
func (st *Store) Node() Node {
	return viewNode(st.running(st.current.Load().tree).child(nodeType, st.society.self))
}

// OnDemand returns the rules in force.
func (st *Store) OnDemand() []OnDemand { return viewRules(st.running(st.current.Load().tree)) }

// resolve returns tree with defaults, variables and flags, as a start would run it.
func (st *Store) resolve(tree part, r *report) *object {
	root, _ := tree.nested()
	root.attrs = st.society.declared.attrs
	return st.society.in.layerSociety(root, st.society.self, r)
}

// running is resolve with the attributes that the node was started with, where they cannot change.
func (st *Store) running(tree part) *object {
	old := tree.only(nodeType)
	node := old
	for _, a := range nodeType.attributes {
		if a.fixed {
			node = node.withAttribute(a.key, st.started.attrs[a.key])
		}
	}
	tree = slices.Clone(tree)
	tree[slices.Index(tree, old)] = node
	return st.resolve(tree, new(report))
}

// Get returns an object with its children. The name may be empty for a type of which there is just one.
func (st *Store) Get(typ Type, name string) (Object, error) {
	t, err := typeNamed(typ)
	if err != nil {
		return Object{}, err
	}
	cur := st.current.Load()
	if t == nodeType {
		name = cmp.Or(name, st.society.self)
	}
	id := identity{t, name}
	o := cur.tree.find(id)
	if o == nil && st.society.in.catalog.serves(id) {
		o = &object{typ: t, name: name}
	}
	if o == nil {
		return Object{}, st.missing(cur, id)
	}
	return st.viewer(cur).withChildren(o), nil
}

// List returns the objects of a type without their children, and the store's version.
func (st *Store) List(typ Type) ([]Object, uint64, error) {
	t, err := typeNamed(typ)
	if err != nil {
		return nil, 0, err
	}
	cur := st.current.Load()
	v, list := st.viewer(cur), []Object{}
	for _, o := range st.shown(cur, t) {
		list = append(list, v.object(o))
	}
	return list, cur.version, nil
}

func (st *Store) missing(s *state, id identity) error {
	const mostSearched = 1000
	node, hint := s.tree.only(nodeType).name, ""
	if known := st.shown(s, id.typ).names(id.typ); len(known) <= mostSearched {
		if near, ok := suggest.Closest(id.name, known); ok {
			hint = "; did you mean " + near + "?"
		}
	}
	return classed(ErrNotFound, "node %s has no %s %.80q%s", node, id.typ.name, id.name, hint)
}

// viewer makes the Objects of one state.
type viewer struct {
	st    *Store
	state *state
}

func (st *Store) viewer(s *state) viewer { return viewer{st, s} }

func (v viewer) withChildren(o *object) Object {
	view := v.object(o)
	for _, t := range o.typ.children {
		for _, child := range v.st.shown(v.state, t) {
			view.Children = append(view.Children, v.withChildren(child))
		}
	}
	return view
}

func (v viewer) object(o *object) Object {
	view := Object{ID: o.id(), Type: o.typ.id, Name: o.name, Version: o.version, InForce: v.inForce(o)}
	if len(o.typ.children) > 0 {
		view.Version = v.state.version
	}
	doc := o.document(withIDs)
	if o.typ == societyType {
		doc = v.st.societyDocument(func(a *attribute, v *value) *value { return verbatim(a.hide(v.text), v.at) })
	}
	view.Attributes = doc.appendJSON(nil, asMasked)
	return view
}

func (v viewer) inForce(o *object) map[string]InForce {
	if o.typ.isAgent() || o.typ == societyType {
		return nil
	}
	if o.typ == endpointType {
		return programSettings(o, v.st.society.in.catalog)
	}
	in, all := v.st.society.in, map[string]InForce{}
	for _, a := range o.typ.attributes {
		declared := o.attrs[a.key]
		switch given := in.override(o, a.key); {
		case a.key == o.typ.namedBy && given == nil:
		case given != nil:
			all[a.key] = InForce{given.text, given.at.Name}
		case o.typ == nodeType && a.fixed && !sameWriting(declared, v.st.started.attrs[a.key]):
			all[a.key] = InForce{strings.Join(pieces(v.st.started.attrs[a.key]), ","), "until the next start"}
		case declared != nil || a.fallback == "":
		case o.typ == limitsType && v.state.tree.only(societyLimitsType).attrs[a.key] != nil:
			all[a.key] = InForce{v.state.tree.only(societyLimitsType).text(a.key), "the society's limits"}
		default:
			all[a.key] = InForce{a.fallback, "default"}
		}
	}
	if o.typ == ruleType && len(all) > 0 { // the program has replaced it whole
		all = map[string]InForce{ruleType.namedBy: all[ruleType.namedBy]}
	}
	if o.typ == nodeType {
		for _, e := range in.labels {
			all["labels."+e.key] = InForce{e.value.text, e.value.at.Name}
		}
	}
	if len(all) == 0 {
		return nil
	}
	return all
}
