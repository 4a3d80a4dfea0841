package cougaar

import (
	"maps"
	"slices"
	"strings"
)

// A node's labels travel by gossip, and YAML has a limit on keys.
const (
	maxLabelsWeight = 32 << 10
	maxLabelKey     = 128
)

// scope is what a society, a host or a node passes on to all that is inside it.
type scope struct {
	outer  *scope
	labels labels
	weight int // of labels
	// properties are the JVM's -D settings. Plug-ins take their defaults from them.
	properties map[string]argument
}

// labels has the values of each key, in the order given.
type labels map[string][]string

func (im *importer) newScope(e *element, outer *scope, c *comments) *scope {
	s := &scope{outer: outer, labels: labels{}, properties: map[string]argument{}}
	if outer != nil {
		s.labels, s.weight = maps.Clone(outer.labels), outer.weight
	}
	label := func(key, value string) {
		if !s.label(key, value) {
			im.leave(c, onlyComment, "facets too large for a label", key+"="+value)
		}
	}
	if name, _ := im.attr(e, "name"); e.tag == "host" && strings.TrimSpace(name) != "" {
		label("host", strings.TrimSpace(name))
	}
	for _, child := range e.children {
		switch child.tag {
		case "facet":
			eachPair(child, label)
		case "vm_parameter":
			for _, a := range im.arguments(child) {
				if name, ok := strings.CutPrefix(a.name, "-D"); ok {
					s.properties[name] = a
				}
			}
		}
	}
	return s
}

// label adds a value to a key, and reports whether there was room.
func (s *scope) label(key, value string) bool {
	if slices.Contains(s.labels[key], value) {
		return true
	}
	weight := s.weight + valueWeight + len(key) + len(value)
	if weight > maxLabelsWeight || len(key) > maxLabelKey {
		return false
	}
	s.labels[key], s.weight = append(slices.Clip(s.labels[key]), value), weight
	return true
}

func (s *scope) property(name string) (argument, bool) {
	for ; s != nil; s = s.outer {
		if a, ok := s.properties[name]; ok {
			return a, true
		}
	}
	return argument{}, false
}

func eachPair(facet *element, f func(key, value string)) {
	for _, a := range facet.attrs {
		f(a.Name.Local, a.Value)
	}
	if text := facet.text(); text != "" {
		f("facet", text)
	}
}

func describeFacet(facet *element) string {
	var pairs []string
	eachPair(facet, func(key, value string) { pairs = append(pairs, key+"="+value) })
	return strings.Join(pairs, ", ")
}

func (l labels) yaml() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, quote(key)+": "+value(strings.Join(l[key], ",")))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
