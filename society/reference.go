package society

import (
	"iter"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/suggest"
)

// target returns what the text of a reference, a name or an id, leads to.
func (a *attribute) target(text string) identity {
	return identity{a.refers, strings.TrimPrefix(text, string(a.refers.id)+":")}
}

// references yields each attribute of o that refers to an object, with its target.
func (o *object) references() iter.Seq2[string, identity] {
	return func(yield func(string, identity) bool) {
		for i := range o.typ.attributes {
			a := &o.typ.attributes[i]
			if a.refers == nil {
				continue
			}
			if v := o.attrs[a.key]; v != nil && !v.broken && !yield(a.key, a.target(v.text)) {
				return
			}
		}
	}
}

// linker follows the references among one node's objects.
type linker struct {
	all    part
	byID   map[identity]*object
	report *report
	path   []*object
	done   map[*object]bool // false while it is on the path
}

// checkReferences names each reference among objects, which may be in any order,
// that is missing or circular.
func checkReferences(objects part, r *report) {
	l := linker{all: objects, report: r, done: map[*object]bool{}}
	for _, o := range objects {
		for range o.references() {
			l.visit(o)
		}
	}
}

func (l *linker) visit(o *object) {
	if l.done[o] {
		return
	}
	if l.byID == nil {
		l.byID = l.all.index()
	}
	l.done[o], l.path = false, append(l.path, o)
	for key, id := range o.references() {
		target, at := l.byID[id], o.attrs[key].at
		switch done, seen := l.done[target]; {
		case target == nil:
			l.report.add(at, "%s of %s refers to %.80s, which the node lacks; %s", key, o.id(), id, suggest.Hint(id.name, l.all.names(id.typ)))
		case seen && !done:
			var circle []string
			for _, member := range l.path[slices.Index(l.path, target):] {
				circle = append(circle, member.id())
			}
			l.report.add(at, "%s of %s closes a circle of references: %s -> %s; remove one", key, o.id(), strings.Join(circle, " -> "), id)
		default:
			l.visit(target)
		}
	}
	l.done[o], l.path = true, l.path[:len(l.path)-1]
}

// checkRemovals refuses steps that take away what an object still refers to.
func checkRemovals(tree part, steps []step) error {
	removed := map[identity]bool{}
	for _, s := range steps {
		if s.next == nil {
			removed[s.old.identity()] = true
		}
	}
	for _, o := range tree {
		for key, id := range o.references() {
			if removed[id] {
				return classed(ErrReferred, "%s cannot be removed: %s of %s refers to it; change or remove that first", id, key, o.id())
			}
		}
	}
	return nil
}

// checkLabels refuses to take a label from an agent that requires it.
func checkLabels(tree part, old, next map[string]string) error {
	for agent := range tree.agents() {
		for key, wanted := range textsOf(agent.attrs["requires"]) {
			had, was := old[key]
			if has, is := next[key]; was && had == wanted && (!is || has != wanted) {
				return classed(ErrReferred, "the label %s=%s cannot be changed or removed: %s requires it; change or remove that first", key, had, agent.id())
			}
		}
	}
	return nil
}
