package society

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rove-agents/rove/internal/names"
)

func (st *Store) expander(tree part, r *report) *expander {
	return &expander{env: st.society.in.env, secrets: st.society.in.secrets.of(tree), report: r}
}

// fill gives each step the object that the edit makes of its old one.
func (ed *editor) fill(cur *state, ids []identity, steps []step) error {
	if ed.Op == Remove {
		if ed.typ.single {
			steps[0].next = &object{typ: ed.typ}
		}
		return nil
	}
	r := new(report)
	x := ed.st.expander(cur.tree, r)
	var built *object
	for i, id := range ids {
		// Members that were alike stay alike, and share their attributes.
		if old := steps[i].old; i == 0 || ed.Op == Patch && !sameAttributes(old, steps[i-1].old) {
			if built = ed.build(id, old, x); len(r.faults) > 0 {
				if built != nil { // so that all its faults are reported at once
					node := cur.tree.only(nodeType)
					checkObject(built, node, ed.st.society.in.labelsOf(node), ed.st.society.in.catalog, r)
				}
				return r.err()
			}
		}
		steps[i].next = &object{typ: id.typ, name: id.name, attrs: built.attrs, at: built.at}
	}
	if err := names.CheckAgent(ids[len(ids)-1].name); ed.counted && err != nil {
		r.add(inEdit("name"), "name: %v; leave room for the number that count adds", err)
	}
	return r.err()
}

// build puts the body through what an object in a file goes through.
func (ed *editor) build(id identity, old *object, x *expander) *object {
	doc := ed.body.unexpanded()
	if old == nil && ed.Op == Patch { // an endpoint with no entry yet
		old = &object{typ: id.typ, name: id.name}
	}
	if old != nil {
		was := old.document(withIDs)
		if was.take(ed.typ.namedBy); ed.Op == Patch {
			if ed.typ.relay {
				patchItems(was, doc, x.report)
			}
			doc = mergePatch(was.unexpanded(), doc, ed.typ)
		}
		unmask(doc, was)
	}
	if key := ed.typ.namedBy; key != "" {
		doc.put(key, verbatim(id.name, Source{}))
	}
	doc.placeAt("")
	if err := x.walk(doc, maxDepth); err != nil {
		x.report.include(err)
		return nil
	}
	b := builder{report: x.report}
	o := b.object(ed.typ, doc).with(nil)
	if o.typ.isPlugin() { // now, so that no difference can show a secret that is about to be refused
		markSecrets(o.attrs[settingsKey], ed.st.society.in.catalog.plugins(o.typ)[o.name], x.report)
	}
	return o
}

// mergePatch applies a JSON merge patch to an object's document, and may change
// both. Rove's own keys and fields' names match in any case; users' keys do not.
func mergePatch(doc, patch *value, t *objectType) *value {
	return mergeValue(doc, patch, true, func(key string) bool {
		a := t.attribute(strings.ToLower(key))
		return a != nil && a.shape == document
	})
}

// mergeValue matches the keys of doc in any case if fold is set, and those a
// level down where foldIn, which may be nil, says so.
func mergeValue(doc, patch *value, fold bool, foldIn func(key string) bool) *value {
	if patch.kind != mapValue {
		return patch
	}
	if doc == nil || doc.kind != mapValue {
		doc = &value{kind: mapValue}
	}
	exact, folded := map[string]int{}, map[string]int{}
	for i, e := range doc.entries {
		if exact[e.key] = i; fold {
			folded[strings.ToLower(e.key)] = i
		}
	}
	for _, e := range patch.entries {
		i, found := exact[e.key]
		if !found {
			i, found = folded[strings.ToLower(e.key)]
		}
		if !found {
			i, doc.entries = len(doc.entries), append(doc.entries, entry{key: e.key})
		}
		if e.value.kind == nullValue {
			doc.entries[i].value = nil
		} else {
			doc.entries[i].value = mergeValue(doc.entries[i].value, e.value, foldIn != nil && foldIn(e.key), nil)
		}
	}
	doc.entries = slices.DeleteFunc(doc.entries, func(e entry) bool { return e.value == nil })
	return doc
}

// unexpanded returns a deep copy of v as it was written.
func (v *value) unexpanded() *value {
	fresh := scalar(v.kind, v.written, v.at)
	fresh.entries = slices.Clone(v.entries)
	for i, e := range fresh.entries {
		fresh.entries[i].value = e.value.unexpanded()
	}
	return fresh
}

// placeAt gives each value in v its path for a source, since an edit has no lines worth naming.
func (v *value) placeAt(path string) {
	const longest = 200
	v.at = inEdit(path)
	for i, e := range v.entries {
		if v.kind == listValue {
			e.key = strconv.Itoa(i)
		}
		below := path
		if len(path)+len(e.key) <= longest {
			below = strings.TrimPrefix(path+"."+e.key, ".")
		}
		v.entries[i].line = 0
		e.value.placeAt(below)
	}
}

// take removes one of Rove's own keys from the map v, and returns its value or nil.
func (v *value) take(key string) *value {
	i := slices.IndexFunc(v.entries, func(e entry) bool { return strings.EqualFold(e.key, key) })
	if i < 0 {
		return nil
	}
	taken := v.entries[i].value
	v.entries = slices.Delete(v.entries, i, i+1)
	return taken
}

// withAttribute returns a copy of o that has v, which may be nil, for an attribute.
func (o *object) withAttribute(key string, v *value) *object {
	changed := o.with(o.children)
	changed.attrs = map[string]*value{}
	maps.Copy(changed.attrs, o.attrs)
	if changed.attrs[key] = v; v == nil {
		delete(changed.attrs, key)
	}
	return changed
}
