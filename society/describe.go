package society

import (
	"cmp"
	"slices"

	"github.com/rove-agents/rove/internal/suggest"
)

// Describe returns the description of every type, parents first.
func Describe() []Description {
	var all []Description
	for _, t := range allTypes() {
		d := Description{Type: t.id, Key: t.key, NamedBy: t.namedBy, Open: t.open, Help: t.help}
		if parent := t.parent(); parent != nil {
			d.Parent = parent.id
		}
		for _, a := range t.attributes {
			if !a.notFile {
				d.Attributes = append(d.Attributes, a.describe())
			}
		}
		all = append(all, d)
	}
	return all
}

func (a *attribute) describe() Attribute {
	described := Attribute{
		Key: a.key, Type: a.name, Default: cmp.Or(a.fallback, a.implied), Range: a.bounds,
		Required: a.required != "", Secret: a.hide != nil, Live: !a.fixed, Help: a.help,
	}
	if a.refers != nil {
		described.Refers = a.refers.id
	}
	return described
}

func allTypes() []*objectType {
	return slices.Concat([]*objectType{societyType}, societyType.children, nodeType.children)
}

func (t *objectType) parent() *objectType {
	switch {
	case t == societyType:
		return nil
	case slices.Contains(societyType.children, t):
		return societyType
	}
	return nodeType
}

// permanent reports whether a node's tree always has exactly one such object.
func (t *objectType) permanent() bool { return t.single || t == nodeType }

func typeNamed(id Type) (*objectType, error) {
	for _, types := range [...][]*objectType{nodeType.children, societyType.children, {societyType}} {
		if i := slices.IndexFunc(types, func(t *objectType) bool { return t.id == id }); i >= 0 {
			return types[i], nil
		}
	}
	var known []string
	for _, t := range allTypes() {
		known = append(known, string(t.id))
	}
	return nil, classed(ErrNotFound, "no type of object is called %.60q; %s", id, suggest.Hint(string(id), known))
}
