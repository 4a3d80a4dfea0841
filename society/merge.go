package society

import (
	"fmt"
	"slices"
)

// Merge is what applying a changed society file over the stored tree did. It is
// reported once, at the start that first sees the change.
type Merge struct {
	// Removed names the agents that this node was home to until the file dropped
	// them or gave them to another node.
	Removed []string
	// Conflicts lists the runtime edits that gave way to the file.
	Conflicts []Conflict
}

// Conflict is a runtime edit that the file overrode. Its values are JSON, with
// variables not expanded, or a word such as "unset" or "removed".
type Conflict struct {
	Object    string `json:"object"`              // an id, such as "agent:counter"
	Attribute string `json:"attribute,omitempty"` // empty when the whole object is concerned
	Runtime   string `json:"runtime"`             // what the edit had left
	File      string `json:"file"`                // what holds now
}

func (c Conflict) String() string {
	what := c.Object
	if c.Attribute != "" {
		what = c.Attribute + " of " + what
	}
	return fmt.Sprintf("%s: the file (%s) overrides a runtime edit (%s)", what, c.File, c.Runtime)
}

// mergeFile applies the difference between last.file and file over last.tree.
// homes gives the node of each agent that the file declares elsewhere.
func mergeFile(last stored, file *object, homes map[string]string) (stored, Merge) {
	var m Merge
	next := stored{file: file, tree: m.object(last.file, last.tree, file)}
	next.tree.children = slices.DeleteFunc(next.tree.children, func(o *object) bool {
		home, elsewhere := homes[o.name]
		if o.typ != agentType || !elsewhere {
			return false
		}
		if slices.Contains(last.taken, o.name) {
			next.taken = append(next.taken, o.name)
			return false
		}
		m.Removed = append(m.Removed, o.name)
		m.Conflicts = append(m.Conflicts, Conflict{Object: o.id(), Runtime: "declared here", File: "declared on node " + home})
		return true
	})
	return next, m
}

// object merges three versions of an object that the tree and the file both
// have. Wherever they agree the file's value is kept, for the sake of its line.
func (m *Merge) object(base, tree, file *object) *object {
	merged := &object{typ: file.typ, name: file.name, attrs: map[string]*value{}, at: file.at}
	if name := file.attrs[file.typ.namedBy]; name != nil {
		merged.attrs[file.typ.namedBy] = name
	}
	// Params written for one kind mean nothing to another, so the two sides of
	// such an agent are not mixed.
	replace := !sameWriting(tree.attrs["kind"], file.attrs["kind"]) && !sameAttributes(base, file)
	keys := slices.Concat(tree.storedKeys(), file.storedKeys())
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, edited, v := base.attrs[key], tree.attrs[key], file.attrs[key]
		switch {
		case sameWriting(edited, v) || sameWriting(edited, was):
		case sameWriting(v, was) && !replace:
			v = edited
		default:
			m.Conflicts = append(m.Conflicts, Conflict{file.id(), key, showValue(edited), showValue(v)})
		}
		if v != nil {
			merged.attrs[key] = v
		}
	}
	m.settleRecovery(merged, file)
	merged.children = m.children(base, tree, file)
	return merged
}

// settleRecovery lets the file's choice stand, where it and an edit would make
// an agent both durable and restart.
func (m *Merge) settleRecovery(merged, file *object) {
	if !merged.isOn("durable") || !merged.isOn("restart") {
		return
	}
	edited := "durable"
	if file.isOn("durable") {
		edited = "restart"
	}
	m.Conflicts = append(m.Conflicts, Conflict{file.id(), edited, showValue(merged.attrs[edited]), showValue(nil)})
	delete(merged.attrs, edited)
}

// children keeps the file's order, and puts what was added at run time last.
func (m *Merge) children(base, tree, file *object) []*object {
	was, edited, now := childrenByID(base), childrenByID(tree), childrenByID(file)
	var merged []*object
	for _, f := range file.children {
		switch b, t := was[f.id()], edited[f.id()]; {
		case t != nil && b != nil:
			merged = append(merged, m.object(b, t, f))
		case t != nil:
			merged = append(merged, m.object(&object{typ: f.typ}, t, f))
		case b == nil:
			merged = append(merged, f)
		case !sameAttributes(b, f):
			m.Conflicts = append(m.Conflicts, Conflict{Object: f.id(), Runtime: "removed", File: "changed"})
			merged = append(merged, f)
		}
	}
	for _, t := range tree.children {
		switch b := was[t.id()]; {
		case now[t.id()] != nil:
		case b == nil:
			merged = append(merged, t)
		default:
			if !sameAttributes(b, t) {
				m.Conflicts = append(m.Conflicts, Conflict{Object: t.id(), Runtime: "changed", File: "removed"})
			}
			if t.typ == agentType {
				m.Removed = append(m.Removed, t.name)
			}
		}
	}
	return merged
}

func childrenByID(o *object) map[string]*object {
	if len(o.children) == 0 {
		return nil
	}
	byID := make(map[string]*object, len(o.children))
	for _, c := range o.children {
		byID[c.id()] = c
	}
	return byID
}

func sameAttributes(a, b *object) bool {
	return !slices.ContainsFunc(slices.Concat(a.storedKeys(), b.storedKeys()), func(key string) bool {
		return !sameWriting(a.attrs[key], b.attrs[key])
	})
}

func showValue(v *value) string {
	if v == nil {
		return "unset"
	}
	return string(v.appendJSON(nil, asWritten))
}
