package society

import (
	"fmt"
	"slices"
)

// Conflict is a runtime edit that the file overrode. Its values are JSON, with
// variables not expanded, or a word such as "unset" or "removed".
type Conflict struct {
	Object    string `json:"object"`              // an id, such as "agent:counter"
	Attribute string `json:"attribute,omitempty"` // empty when the whole object is concerned
	Runtime   string `json:"runtime"`             // what the edit had left
	File      string `json:"file"`                // what holds now
}

// String returns a line that says what the file overrode.
func (c Conflict) String() string {
	what := c.Object
	if c.Attribute != "" {
		what = c.Attribute + " of " + what
	}
	return fmt.Sprintf("%s: the file (%s) overrides a runtime edit (%s)", what, c.File, c.Runtime)
}

// merger collects the conflicts of one merge.
type merger struct{ conflicts []Conflict }

// mergeFile plans to apply the difference between last.file and file over last.tree.
// homes gives the node of each agent that the file declares elsewhere.
func mergeFile(last *state, file part, homes map[string]string) *plan {
	var m merger
	p := &plan{file: file, homes: homes}
	taken := map[string]bool{}
	for _, name := range last.taken {
		taken[name] = true
	}
	p.tree = slices.DeleteFunc(m.parts(last.file, last.tree, file), func(o *object) bool {
		home, elsewhere := homes[o.name]
		if !o.typ.isAgent() || !elsewhere {
			return false
		}
		if taken[o.name] {
			p.taken = append(p.taken, o.name)
			return false
		}
		m.conflicts = append(m.conflicts, Conflict{Object: o.id(), Runtime: "declared here", File: "declared on node " + home})
		return true
	})
	p.tree = m.settleNames(p.tree, file)
	was, edited, now := last.file.names(aspectType), last.tree.names(aspectType), file.names(aspectType)
	switch {
	case slices.Equal(was, now):
		p.tree = p.tree.withAspectOrder(edited)
	case reordered(was, edited) && reordered(edited, now):
		m.conflicts = append(m.conflicts, Conflict{aspectType.key, "order", showValue(listOf(edited)), showValue(listOf(now))})
	}
	p.result.Conflicts = m.conflicts
	return p
}

// object merges three versions of an object that the tree and the file both
// have. Wherever they agree the file's value is kept, for the sake of its line.
func (m *merger) object(base, tree, file *object) *object {
	if sameAttributes(base, tree) || sameAttributes(tree, file) {
		return file
	}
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
		case key == "labels":
			v = m.labels(file.id(), was, edited, v)
		default:
			m.conflicts = append(m.conflicts, Conflict{file.id(), key, showValue(edited), showValue(v)})
		}
		if v != nil {
			merged.attrs[key] = v
		}
	}
	m.settleRecovery(merged, file)
	return merged
}

// labels merges label by label, since agents may require those that either side added.
func (m *merger) labels(id string, base, tree, file *value) *value {
	merged := &value{kind: mapValue}
	was, edited, now := base.members(), tree.members(), file.members()
	for _, key := range keysOf(file, tree) {
		v := now[key]
		switch {
		case sameWriting(edited[key], v) || sameWriting(edited[key], was[key]):
		case sameWriting(v, was[key]):
			v = edited[key]
		default:
			m.conflicts = append(m.conflicts, Conflict{id, "labels." + key, showValue(edited[key]), showValue(v)})
		}
		if v != nil {
			merged.put(key, v)
		}
	}
	if len(merged.entries) == 0 {
		return nil
	}
	return merged
}

// settleRecovery lets the file's choice stand, where it and an edit would make
// an agent both durable and restart.
func (m *merger) settleRecovery(merged, file *object) {
	if merged.typ.relay || !merged.isOn("durable") || !merged.isOn("restart") {
		return
	}
	edited := "durable"
	if file.isOn("durable") {
		edited = "restart"
	}
	m.conflicts = append(m.conflicts, Conflict{file.id(), edited, showValue(merged.attrs[edited]), showValue(nil)})
	delete(merged.attrs, edited)
}

// settleNames lets the file's object stand, where an edit gave its name to one of another type.
func (m *merger) settleNames(tree, file part) part {
	if !slices.ContainsFunc(tree, func(o *object) bool { return o.typ.relay }) {
		return tree
	}
	inFile, bearers := map[string]*object{}, map[string]int{}
	for o := range file.agents() {
		inFile[o.name] = o
	}
	for o := range tree.agents() {
		bearers[o.name]++
	}
	return slices.DeleteFunc(tree, func(o *object) bool {
		f := inFile[o.name]
		if !o.typ.isAgent() || bearers[o.name] < 2 || f == nil || f.typ == o.typ {
			return false
		}
		m.conflicts = append(m.conflicts, Conflict{Object: o.id(), Runtime: "declared", File: "declares " + f.id()})
		return true
	})
}

// parts keeps the file's order, and puts what was added at run time last.
func (m *merger) parts(base, tree, file part) (merged part) {
	was, edited, now := base.index(), tree.index(), file.index()
	for _, f := range file {
		switch b, t := was[f.identity()], edited[f.identity()]; {
		case t != nil && b != nil:
			merged = append(merged, m.object(b, t, f))
		case t != nil:
			merged = append(merged, m.object(&object{typ: f.typ}, t, f))
		case b == nil:
			merged = append(merged, f)
		case !sameAttributes(b, f):
			m.conflicts = append(m.conflicts, Conflict{Object: f.id(), Runtime: "removed", File: "changed"})
			merged = append(merged, f)
		}
	}
	for _, t := range tree {
		switch b := was[t.identity()]; {
		case now[t.identity()] != nil:
		case b == nil:
			merged = append(merged, t)
		case !sameAttributes(b, t):
			m.conflicts = append(m.conflicts, Conflict{Object: t.id(), Runtime: "changed", File: "removed"})
		}
	}
	return merged
}

func showValue(v *value) string {
	if v == nil {
		return "unset"
	}
	return string(v.appendJSON(nil, asWritten))
}
