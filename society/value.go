package society

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type valueKind uint8

const (
	nullValue    valueKind = iota
	textValue              // becomes a JSON string
	literalValue           // a number, true or false, spelled as JSON spells it
	listValue
	mapValue
)

// value is a piece of a document, whatever its format. Scalars keep the text
// that was typed, so that whoever uses one decides what type it has. A value
// does not change once it has been expanded and checked; trees share them.
type value struct {
	kind     valueKind
	expanded bool // text has had its variables replaced
	broken   bool // a fault in it has been reported
	text     string
	written  string // text as a file spells it, with variables and $$
	entries  []entry
	at       Source
}

// entry is a member of a map, or, with no key, an item of a list.
type entry struct {
	key   string
	line  int
	value *value
}

func scalar(kind valueKind, written string, at Source) *value {
	return &value{kind: kind, text: written, written: written, at: at}
}

// verbatim returns text that is not subject to expansion.
func verbatim(text string, at Source) *value {
	return &value{kind: textValue, expanded: true, text: text, written: escape(text), at: at}
}

func (v *value) isScalar() bool { return v.kind < listValue }

func (v *value) put(key string, member *value) {
	v.entries = append(v.entries, entry{key, member.at.Line, member})
}

// source returns the place of e's key.
func (e entry) source() Source { return e.value.at.onLine(e.line) }

// describe names v in a message that says what was expected instead.
func (v *value) describe() string {
	switch v.kind {
	case mapValue:
		return "a map"
	case listValue:
		return "a list"
	case nullValue:
		return "nothing"
	default:
		return fmt.Sprintf("%.60q", v.written)
	}
}

// index finds values by path, in time that does not grow with the size of a map.
type index map[*value]map[string]entry

// follow returns the value at path, or the last one on the way to it, with the
// place of its key.
func (x index) follow(v *value, path []string) (*value, Source) {
	at := v.at
	for _, step := range path {
		if x[v] == nil {
			x[v] = make(map[string]entry, len(v.entries))
			for i, e := range v.entries {
				if v.kind == listValue {
					e.key = strconv.Itoa(i)
				}
				x[v][e.key] = e
			}
		}
		e, ok := x[v][step]
		if !ok {
			break
		}
		v, at = e.value, e.source()
	}
	return v, at
}

// spelling chooses the form in which text is written out.
type spelling func(*value) string

func asResolved(v *value) string { return v.text }
func asWritten(v *value) string  { return v.written }
func asEscaped(v *value) string  { return escape(v.text) }

func (v *value) appendJSON(b []byte, spell spelling) []byte {
	switch v.kind {
	case nullValue:
		return append(b, "null"...)
	case literalValue:
		return append(b, v.text...)
	case textValue:
		return appendString(b, spell(v))
	}
	brackets := "[]"
	if v.kind == mapValue {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, e := range v.entries {
		if i > 0 {
			b = append(b, ',')
		}
		if v.kind == mapValue {
			b = append(appendString(b, e.key), ':')
		}
		b = e.value.appendJSON(b, spell)
	}
	return append(b, brackets[1])
}

func appendString(b []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always marshals
	return append(b, quoted...)
}

// sameWriting reports whether a and b were written alike, the order of map
// keys aside. Either may be nil.
func sameWriting(a, b *value) bool {
	switch {
	case a == b:
		return true
	case a == nil || b == nil || a.kind != b.kind:
		return false
	case a.isScalar():
		return a.kind == nullValue || a.written == b.written
	}
	sorted := func(v *value) []entry {
		return slices.SortedStableFunc(slices.Values(v.entries), func(x, y entry) int { return strings.Compare(x.key, y.key) })
	}
	return slices.EqualFunc(sorted(a), sorted(b), func(x, y entry) bool {
		return x.key == y.key && sameWriting(x.value, y.value)
	})
}

// isLiteral reports whether JSON would read text as a number, true or false.
func isLiteral(text string) bool {
	if text == "" || !strings.ContainsAny(text[:1], "-0123456789") {
		return text == "true" || text == "false"
	}
	return json.Valid([]byte(text))
}
