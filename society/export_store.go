package society

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// referenceStyle is how a document spells references.
type referenceStyle bool

const (
	withIDs   referenceStyle = false
	withNames referenceStyle = true
)

// document returns o's own attributes as a file would hold them. It shares their values.
func (o *object) document(style referenceStyle) *value {
	doc := &value{kind: mapValue}
	for i := range o.typ.attributes {
		switch a, v := &o.typ.attributes[i], o.attrs[o.typ.attributes[i].key]; {
		case a.key == o.typ.namedBy:
			doc.put(a.key, verbatim(o.name, o.at))
		case v == nil:
		case a.refers != nil && style == withNames:
			doc.put(a.key, verbatim(a.target(v.text).name, v.at))
		default:
			doc.put(a.key, v)
		}
	}
	if rest := o.attrs[settingsKey]; rest != nil {
		doc.entries = append(doc.entries, rest.entries...)
	}
	return doc
}

// Export returns a society file in JSON that has this node alone, for [JoinExports].
// Variables stay as written, and a secret that was given otherwise is masked. Of
// the node's flags it has only the labels, which its agents may require.
func (st *Store) Export() []byte {
	tree := st.current.Load().tree
	node := tree.only(nodeType)
	if labels := withLabels(node.attrs["labels"], st.society.in.labels); len(labels.entries) > 0 {
		node = node.withAttribute("labels", labels)
	}
	nodeDoc := node.document(withNames)
	putChildren(nodeDoc, nodeType, tree)
	doc := st.societyDocument(st.exportSecret)
	if st.society.in.given(societyType.attribute("insecure")) != nil { // leave given to one node must not spread to all
		doc.take("insecure")
	}
	putChildren(doc, societyType, tree)
	doc.put(nodeType.key, &value{kind: listValue, entries: []entry{{value: nodeDoc}}})
	return doc.appendJSON(nil, asWritten)
}

func putChildren(doc *value, parent *objectType, tree part) {
	for _, t := range parent.children {
		list := &value{kind: listValue}
		switch {
		case t == nodeType:
		case t.single:
			list = tree.only(t).document(withNames)
		case t == agentType:
			list = agentsDocument(tree)
		default:
			for o := range tree.each(t) {
				list.put("", o.document(withNames))
			}
		}
		if len(list.entries) > 0 {
			doc.put(t.key, list)
		}
	}
}

// agentsDocument writes like agents that are numbered from 0 as one, with a count.
func agentsDocument(tree part) *value {
	list := &value{kind: listValue}
	var first *object
	var stem string
	var count int
	flush := func() {
		if count > 1 {
			group := first.withAttribute("count", scalar(literalValue, strconv.Itoa(count), first.at))
			first, group.name = group, stem
		}
		if first != nil {
			list.put("", first.document(withNames))
		}
	}
	for o := range tree.each(agentType) {
		if count > 0 && o.name == stem+"-"+strconv.Itoa(count) && sameAttributes(first, o) {
			count++
			continue
		}
		flush()
		first, count = o, 0
		if cut, ok := strings.CutSuffix(o.name, "-0"); ok && cut != "" && cut == strings.TrimSpace(cut) {
			stem, count = cut, 1
		}
	}
	flush()
	return list
}

// societyDocument returns the society's own attributes as the node runs with them.
func (st *Store) societyDocument(hide func(*attribute, *value) *value) *value {
	doc := &value{kind: mapValue}
	for _, a := range societyType.attributes {
		switch v := st.society.resolved.attrs[a.key]; {
		case a.key == "society":
			doc.put(a.key, verbatim(cmp.Or(st.name, "rove"), Source{}))
		case v == nil || a.notFile:
		case a.hide != nil:
			doc.put(a.key, hide(&a, v))
		default:
			doc.put(a.key, exportAttribute(st.society.resolved, &a))
		}
	}
	return doc
}

// exportSecret returns a writing of the secret or the database that gives nothing
// away and, where variables allow, leads to the same value.
func (st *Store) exportSecret(a *attribute, v *value) *value {
	written := ""
	if declared := st.society.declared.attrs[a.key]; declared != nil && declared.text == v.text {
		written = declared.written
	}
	switch {
	case written != "" && spellsOutOnly(written, a.hide(v.text)+","):
		return scalar(textValue, written, v.at)
	case v.at.Layer == FromVariable && a.hide(v.text) != v.text:
		return scalar(textValue, "${"+v.at.Name+"}", v.at)
	}
	return verbatim(a.hide(v.text), v.at)
}

// spellsOutOnly reports whether all that written has beside its variables is in shown.
func spellsOutOnly(written, shown string) bool {
	return !slices.ContainsFunc(anyVariable.Split(written, -1), func(piece string) bool { return !strings.Contains(shown, piece) })
}
