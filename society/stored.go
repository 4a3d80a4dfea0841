package society

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// storeFormat rises when an older build could no longer read what is stored.
const storeFormat = 1

// state is one version of all that a store holds. It never changes.
type state struct {
	version uint64
	tree    part // as it is declared now
	file    part // as the file declared it, when it was last merged
	// taken lists agents that were declared here at run time although the file
	// gave them to another node. The merge does not take that for news.
	taken []string
	// defaults are the links in file, if they are there for want of a list.
	defaults []string
	history  []*revision
}

// encode writes one object to a line, so that people can read and compare the file.
func (s *state) encode() []byte {
	const usualEntry = 128
	b := fmt.Appendf(make([]byte, 0, usualEntry*(len(s.tree)+len(s.file))), "{\"format\":%d,\"version\":%d,\n\"taken\":", storeFormat, s.version)
	b = listOf(s.taken).appendJSON(b, asResolved)
	b = listOf(s.defaults).appendJSON(append(b, `,"defaults":`...), asResolved)
	for i, p := range []part{s.tree, s.file} {
		root, _ := p.nested()
		b = append(appendEntry(fmt.Appendf(b, ",\n%q:[", [...]string{"tree", "file"}[i]), root), ']')
	}
	b = append(b, ",\n\"history\":["...)
	for i, rev := range s.history {
		if i > 0 {
			b = append(b, ',')
		}
		b = rev.appendJSON(append(b, '\n'))
	}
	return append(b, "]}\n"...)
}

// appendEntry writes {id, type, version, attributes, children}. The id holds the name.
func appendEntry(b []byte, o *object) []byte {
	if o == nil {
		return append(b, "null"...)
	}
	b = appendString(append(b, `{"id":`...), o.id())
	b = appendString(append(b, `,"type":`...), string(o.typ.id))
	if o.version > 0 {
		b = strconv.AppendUint(append(b, `,"version":`...), o.version, 10)
	}
	b = append(b, `,"attributes":{`...)
	put := func(key string) {
		if v := o.attrs[key]; v != nil && key != o.typ.namedBy {
			if b[len(b)-1] != '{' {
				b = append(b, ',')
			}
			b = v.appendJSON(append(appendString(b, key), ':'), asWritten)
		}
	}
	for i := range o.typ.attributes {
		put(o.typ.attributes[i].key)
	}
	put(settingsKey)
	b = append(b, '}')
	if len(o.children) > 0 {
		b = append(b, `,"children":[`...)
		for _, c := range o.children {
			b = append(appendEntry(append(b, "\n  "...), c), ',')
		}
		b[len(b)-1] = ']'
	}
	return append(b, '}')
}

func (rev *revision) appendJSON(b []byte) []byte {
	b = fmt.Appendf(b, `{"version":%d,"time":%q,"cause":`, rev.version, rev.time.Format(time.RFC3339Nano))
	b = appendString(b, rev.cause)
	b = listOf(rev.aspectsBefore).appendJSON(append(b, `,"aspects_before":`...), asResolved)
	b = listOf(rev.aspectsAfter).appendJSON(append(b, `,"aspects_after":`...), asResolved)
	b = append(b, `,"steps":[`...)
	for i, s := range rev.steps {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendEntry(append(b, "\n  {\"old\":"...), s.old)
		b = append(appendEntry(append(b, `,"next":`...), s.next), '}')
	}
	return append(b, "]}"...)
}

func (o *object) storedKeys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.attrs)), func(key string) bool { return key == o.typ.namedBy })
}
