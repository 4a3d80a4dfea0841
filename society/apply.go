package society

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Apply makes the tree equal to this node's part of a society file, with the
// society's limits and rules. It is a runtime edit like any other, and so outlasts
// a start with the old file. The name gives the format, as for [Parse].
func (st *Store) Apply(ctx context.Context, name string, data []byte, req Request) (Result, error) {
	s, err := st.parse(name, data, true)
	if err != nil {
		return Result{}, err
	}
	r := new(report)
	for _, d := range st.societyDifferences(s) {
		if !s.unlisted || d.Attribute == "society" {
			r.add(cmp.Or(s.declared.attrs[d.Attribute], &value{at: s.declared.at}).at,
				"%s is not the running node's, and cannot be applied; change it in the node's own file, and start the node again", d.Attribute)
		}
	}
	if err := r.err(); err != nil {
		return Result{}, err
	}
	return st.transact(ctx, req, func(cur *state) (*plan, error) {
		root, node := s.declared, s.declared.child(nodeType, s.self)
		if s.unlisted {
			_, node = cur.tree.nested()
			homes := s.otherHomes()
			node.children = slices.DeleteFunc(node.children, func(o *object) bool { return o.typ.isAgent() && homes[o.name] != "" })
		} else {
			node = node.withAttribute("labels", st.withoutFlagLabels(node, cur.tree.only(nodeType)))
		}
		p := &plan{tree: partOf(root, node), cause: "apply " + name, whole: true, from: s, result: Result{Unlisted: s.unlisted}}
		return p, checkVersion(req, "the node", cur.version)
	})
}

// withoutFlagLabels returns a node's labels without those that an export took from the flags.
func (st *Store) withoutFlagLabels(node, current *object) *value {
	if node.attrs["labels"] == nil {
		return nil
	}
	labels, declared := *node.attrs["labels"], textsOf(current.attrs["labels"])
	labels.entries = slices.DeleteFunc(slices.Clone(labels.entries), func(e entry) bool {
		flag := st.society.in.override(node, "labels."+e.key)
		_, kept := declared[e.key]
		return flag != nil && flag.text == e.value.text && !kept
	})
	if len(labels.entries) == 0 {
		return nil
	}
	return &labels
}

// Reload takes data for the new content of the node's own file, and merges it as
// a start does: what has changed in the file is applied over the tree.
func (st *Store) Reload(ctx context.Context, data []byte, req Request) (Result, error) {
	if !st.society.hasFile {
		return Result{}, classed(ErrNotFound, "the node was started without a society file, so it has none to reload")
	}
	s, err := st.parse(st.society.File(), data, false)
	if err != nil {
		return Result{}, err
	}
	return st.transact(ctx, req, func(cur *state) (*plan, error) {
		if s.unlisted && st.listed { // with --join a start would take it for a newcomer, with no agents
			return nil, faultAt(s.declared.at, "the file no longer has node %q; put it back, or drain the node", s.self)
		}
		p := mergeFile(cur, s.part(), s.otherHomes())
		p.cause, p.whole, p.from = "reload "+s.File(), true, s
		p.defaults, p.result.Differences = s.defaulted(), st.societyDifferences(s)
		r := new(report)
		p.tree = st.revive(p.tree, r)
		return p, errors.Join(checkVersion(req, "the node", cur.version), r.err())
	})
}

// parse reads a file with the node's own catalogue, variables and flags.
func (st *Store) parse(name string, data []byte, applied bool) (*Society, error) {
	opts := st.society.in.options
	opts.Flags.Name = st.society.self
	opts.secrets = st.society.in.secrets.of(st.current.Load().tree)
	opts.applied, opts.unnamed, opts.defaults = applied, st.society.unnamed, st.society.defaults
	return Parse(name, data, opts)
}

// societyDifferences compares what the store does not hold, and only a start reads.
func (st *Store) societyDifferences(s *Society) (all []Difference) {
	for _, a := range societyType.attributes {
		old, next := cmp.Or(st.society.resolved.text(a.key), a.implied), cmp.Or(s.resolved.text(a.key), a.implied)
		if a.key == "society" {
			old = cmp.Or(st.name, next)
		}
		if a.key == "secret" && slices.Equal(s.Secrets(), st.secrets()) {
			continue
		}
		show := func(text string) []byte {
			if text == "" {
				return nil
			}
			if a.hide != nil {
				text = a.hide(text)
			}
			return appendString(nil, text)
		}
		if next != old && (a.hide == nil || old == "" || next != a.hide(old)) {
			all = append(all, Difference{Object: string(TypeSociety), Attribute: a.key, Old: show(old), New: show(next), NextStart: true})
		}
	}
	return all
}
