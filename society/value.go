package society

import (
	"encoding/json"
	"fmt"
	"slices"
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
	secret   bool // its text, once expanded, is never shown
	masked   bool // it is a plug-in's secret setting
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

// spelling chooses the form in which text is written out.
type spelling func(*value) string

func asResolved(v *value) string { return v.text }
func asWritten(v *value) string  { return v.written }

func asEscaped(v *value) string {
	if v.secret {
		return v.written
	}
	return escape(v.text)
}

func asMasked(v *value) string {
	if v.masked {
		return mask
	}
	return v.written
}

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
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(b, '"'), s...), '"')
	}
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
	alike := func(x, y entry) bool { return x.key == y.key && sameWriting(x.value, y.value) }
	if slices.EqualFunc(a.entries, b.entries, func(x, y entry) bool { return x.key == y.key }) {
		return slices.EqualFunc(a.entries, b.entries, alike)
	}
	sorted := func(v *value) []entry {
		return slices.SortedStableFunc(slices.Values(v.entries), func(x, y entry) int { return strings.Compare(x.key, y.key) })
	}
	return slices.EqualFunc(sorted(a), sorted(b), alike)
}

// isLiteral reports whether JSON would read text as a number, true or false.
func isLiteral(text string) bool {
	if text == "" || !strings.ContainsAny(text[:1], "-0123456789") {
		return text == "true" || text == "false"
	}
	return json.Valid([]byte(text))
}
