package society

import (
	"iter"
	"slices"
)

// part is one node's share of the tree: the society, its limits and rules, the
// node and its children. The objects are childless, since a type has one parent.
// Only the order within a type means anything. A part never changes.
type part []*object

// partOf returns the share of node, which is one of root's.
func partOf(root, node *object) part {
	p := part{{typ: societyType}, node.with(nil)}
	for _, c := range slices.Concat(root.children, node.children) {
		if c.typ != nodeType {
			p = append(p, c)
		}
	}
	for _, t := range allTypes() {
		if t.single && p.only(t) == nil {
			p = append(p, &object{typ: t})
		}
	}
	return p
}

// nested returns p as a tree.
func (p part) nested() (root, node *object) {
	root, node = p.only(societyType).with(nil), p.only(nodeType).with(make([]*object, 0, len(p)))
	for _, o := range p {
		switch {
		case o.typ == societyType || o.typ == nodeType:
		case o.typ.parent() == societyType:
			root.children = append(root.children, o)
		default:
			node.children = append(node.children, o)
		}
	}
	root.children = append(root.children, node)
	return root, node
}

func (p part) each(t *objectType) iter.Seq[*object] { return (&object{children: p}).each(t) }

func (p part) names(t *objectType) []string { return (&object{children: p}).names(t) }

func (p part) only(t *objectType) *object {
	for o := range p.each(t) {
		return o
	}
	return nil
}

// find takes linear time; for many look-ups, make an index.
func (p part) find(id identity) *object { return (&object{children: p}).child(id.typ, id.name) }

func (p part) index() map[identity]*object {
	byID := make(map[identity]*object, len(p))
	for _, o := range p {
		byID[o.identity()] = o
	}
	return byID
}

// step is what an edit does to one object. old is nil if it adds it, and next if it removes it.
type step struct{ old, next *object }

func (s step) object() *object {
	if s.next != nil {
		return s.next
	}
	return s.old
}

// with returns p after steps. What they add comes last.
func (p part) with(steps []step) part {
	changed := make(map[identity]*object, len(steps))
	for _, s := range steps {
		changed[s.object().identity()] = s.next
	}
	next := make(part, 0, len(p)+len(steps))
	for _, o := range p {
		if to, ok := changed[o.identity()]; ok {
			delete(changed, o.identity())
			o = to
		}
		if o != nil {
			next = append(next, o)
		}
	}
	for _, s := range steps {
		if o := changed[s.object().identity()]; o != nil {
			next = append(next, o)
		}
	}
	return next
}

// advance returns next with versions, and the steps that lead to it from p. An
// object that differs from p's gets the version given.
func (p part) advance(next part, version uint64) (part, []step) {
	next = slices.Clone(next)
	// An edit shares all but a few objects, so the two ends need no index.
	old, rest := p, next
	for len(old) > 0 && len(rest) > 0 && old[0] == rest[0] {
		old, rest = old[1:], rest[1:]
	}
	for len(old) > 0 && len(rest) > 0 && old[len(old)-1] == rest[len(rest)-1] {
		old, rest = old[:len(old)-1], rest[:len(rest)-1]
	}
	var steps []step
	left := old.index()
	for i, o := range rest {
		was := left[o.identity()]
		if delete(left, o.identity()); was == o {
			continue
		}
		if rest[i] = o.with(nil); was != nil && sameAttributes(was, o) {
			rest[i].version = was.version
		} else {
			rest[i].version = version
			steps = append(steps, step{was, rest[i]})
		}
	}
	for _, o := range old {
		if left[o.identity()] != nil {
			steps = append(steps, step{old: o})
		}
	}
	return next, steps
}

// withAspectOrder returns p with its aspects in the order of these names, and any others after them.
func (p part) withAspectOrder(order []string) part {
	rank := func(o *object) int {
		if i := slices.Index(order, o.name); i >= 0 {
			return i
		}
		return len(order)
	}
	aspects := slices.SortedStableFunc(p.each(aspectType), func(a, b *object) int { return rank(a) - rank(b) })
	p = slices.Clone(p)
	for i, o := range p {
		if o.typ == aspectType {
			p[i], aspects = aspects[0], aspects[1:]
		}
	}
	return p
}

// reordered reports whether the names that two lists share are in another order.
func reordered(a, b []string) bool {
	shared := func(a, b []string) []string {
		return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) })
	}
	return !slices.Equal(shared(a, b), shared(b, a))
}

// sameAttributes reports whether two versions of an object are written alike.
func sameAttributes(a, b *object) bool {
	for key, v := range a.attrs {
		if key != a.typ.namedBy && !sameWriting(v, b.attrs[key]) {
			return false
		}
	}
	for key := range b.attrs {
		if key != a.typ.namedBy && a.attrs[key] == nil {
			return false
		}
	}
	return true
}
