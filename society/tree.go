package society

import (
	"iter"
	"strings"
	"unicode"
)

// object is a member of the configuration tree. Once a tree is built nothing in
// it changes: an edit copies the path to what it touches.
type object struct {
	typ        *objectType
	name       string
	attrs      map[string]*value // the members of a count share one map
	children   []*object
	at         Source
	listsLinks bool   // a node whose file replaces the default link
	version    uint64 // in a store, that of the edit that last changed it
}

// identity tells an object from the others of its node, and stays the same from
// start to start however the file is reordered.
type identity struct {
	typ  *objectType
	name string
}

func (id identity) String() string {
	if id.typ.single {
		return string(id.typ.id)
	}
	return string(id.typ.id) + ":" + id.name
}

func (o *object) identity() identity { return identity{o.typ, o.name} }

func (o *object) id() string { return o.identity().String() }

// text returns an attribute's text, or "" if it is not set.
func (o *object) text(key string) string {
	if v := o.attrs[key]; v != nil {
		return v.text
	}
	return ""
}

// each yields o's children of one type, in order.
func (o *object) each(t *objectType) iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for _, c := range o.children {
			if c.typ == t && !yield(c) {
				return
			}
		}
	}
}

// child returns the child of that type and name, or nil.
func (o *object) child(t *objectType, name string) *object {
	for c := range o.each(t) {
		if c.name == name {
			return c
		}
	}
	return nil
}

func (o *object) names(t *objectType) []string {
	var names []string
	for c := range o.each(t) {
		names = append(names, c.name)
	}
	return names
}

// with returns a copy of o that has other children.
func (o *object) with(children []*object) *object {
	changed := *o
	changed.children = children
	return &changed
}

// pieces returns the texts of a textList. v may be nil.
func pieces(v *value) []string {
	if v == nil {
		return nil
	}
	if v.isScalar() {
		return strings.FieldsFunc(v.text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	var all []string
	for _, e := range v.entries {
		all = append(all, pieces(e.value)...)
	}
	return all
}

// textsOf returns a textMap as a Go map. v may be nil.
func textsOf(v *value) map[string]string {
	if v == nil {
		return nil
	}
	texts := make(map[string]string, len(v.entries))
	for _, e := range v.entries {
		texts[e.key] = e.value.text
	}
	return texts
}
