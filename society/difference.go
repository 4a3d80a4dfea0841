package society

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// String returns a line such as `~ agent:a params.Total: 1 -> 2`, beginning with + or - for a whole object.
func (d Difference) String() string {
	var line string
	switch {
	case d.Attribute != "":
		line = fmt.Sprintf("~ %s %s: %s -> %s", d.Object, d.Attribute, cmp.Or(string(d.Old), "unset"), cmp.Or(string(d.New), "unset"))
	case d.New == nil:
		line = "- " + d.Object
	default:
		line = strings.TrimSuffix(fmt.Sprintf("+ %s %s", d.Object, d.New), " {}")
	}
	switch {
	case d.OverriddenBy != "":
		line += " (overridden by " + d.OverriddenBy + ")"
	case d.NextStart:
		line += " (at the next start)"
	}
	return line
}

func (rev *revision) differences() []Difference {
	var all []Difference
	for _, s := range rev.steps {
		all = append(all, s.differences()...)
	}
	return append(all, rev.reordering()...)
}

// reordering returns the difference in the order of aspects, unless adding at the end and removing explain it.
func (rev *revision) reordering() []Difference {
	kept := slices.DeleteFunc(slices.Clone(rev.aspectsBefore), func(name string) bool { return !slices.Contains(rev.aspectsAfter, name) })
	if len(kept) > len(rev.aspectsAfter) || slices.Equal(kept, rev.aspectsAfter[:len(kept)]) {
		return nil
	}
	return []Difference{{Object: aspectType.key, Attribute: "order", Old: writing(listOf(rev.aspectsBefore)), New: writing(listOf(rev.aspectsAfter))}}
}

func (s step) differences() []Difference {
	attributes := func(o *object) *value {
		if o == nil {
			return nil
		}
		doc := o.document(withIDs)
		doc.take(o.typ.namedBy)
		return doc
	}
	old, next, id := attributes(s.old), attributes(s.next), s.object().id()
	if old == nil || next == nil {
		return []Difference{{Object: id, Old: writing(old), New: writing(next)}}
	}
	return appendDifferences(nil, id, "", old, next)
}

// appendDifferences compares two maps key by key. Either may be nil.
func appendDifferences(all []Difference, id, prefix string, old, next *value) []Difference {
	was, now := old.members(), next.members()
	for _, key := range keysOf(next, old) {
		a, b := was[key], now[key]
		if sameWriting(a, b) {
			continue
		}
		before := len(all)
		if (a == nil || a.kind == mapValue) && (b == nil || b.kind == mapValue) {
			all = appendDifferences(all, id, prefix+key+".", a, b)
		}
		if len(all) == before {
			all = append(all, Difference{Object: id, Attribute: prefix + key, Old: writing(a), New: writing(b)})
		}
	}
	return all
}

// keysOf returns the keys of some maps, each once, in the order met. A map may be nil.
func keysOf(maps ...*value) (keys []string) {
	seen := map[string]bool{}
	for _, m := range maps {
		if m == nil {
			continue
		}
		for _, e := range m.entries {
			if !seen[e.key] {
				seen[e.key], keys = true, append(keys, e.key)
			}
		}
	}
	return keys
}

// writing returns v as written, or nil for nil.
func writing(v *value) json.RawMessage {
	if v == nil {
		return nil
	}
	return v.appendJSON(nil, asWritten)
}
