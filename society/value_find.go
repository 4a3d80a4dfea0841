package society

import (
	"slices"
	"strconv"
	"strings"
)

// member returns the value under key, or an empty one.
func (v *value) member(key string) *value {
	if i := slices.IndexFunc(v.entries, func(e entry) bool { return e.key == key }); i >= 0 {
		return v.entries[i].value
	}
	return &value{at: v.at}
}

// memberFold is member for a key that may be in another letter case.
func (v *value) memberFold(key string) *value {
	if exact := v.member(key); exact.kind != nullValue {
		return exact
	}
	if i := slices.IndexFunc(v.entries, func(e entry) bool { return strings.EqualFold(e.key, key) }); i >= 0 {
		return v.entries[i].value
	}
	return &value{at: v.at}
}

// members returns a map's values by key. v may be nil.
func (v *value) members() map[string]*value {
	if v == nil {
		return nil
	}
	byKey := make(map[string]*value, len(v.entries))
	for _, e := range v.entries {
		byKey[e.key] = e.value
	}
	return byKey
}

// scalars visits every scalar in v, which may be nil.
func (v *value) scalars(visit func(*value)) {
	if v == nil {
		return
	}
	if v.isScalar() {
		visit(v)
	}
	for _, e := range v.entries {
		e.value.scalars(visit)
	}
}

func listOf(texts []string) *value {
	list := &value{kind: listValue}
	for _, text := range texts {
		list.put("", verbatim(text, Source{}))
	}
	return list
}

// texts is the inverse of listOf.
func (v *value) texts() (texts []string) {
	for _, e := range v.entries {
		texts = append(texts, e.value.text)
	}
	return texts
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
