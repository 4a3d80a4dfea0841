package params

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// field is a settable field of a struct, or of a struct embedded in it.
type field struct {
	name  string
	index []int
}

// in returns the field within v, allocating embedded pointers on the way.
func (f field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

// fields are ordered outermost first, so that a field hides embedded ones of its name.
type fields []field

func fieldsOf(t reflect.Type) fields {
	all := collect(t, nil, map[reflect.Type]bool{})
	slices.SortStableFunc(all, func(a, b field) int { return cmp.Compare(len(a.index), len(b.index)) })
	return all
}

func collect(t reflect.Type, prefix []int, seen map[reflect.Type]bool) fields {
	if seen[t] {
		return nil
	}
	seen[t] = true
	var all fields
	for f := range t.Fields() {
		if f.Tag.Get("rove") == "-" || f.Tag.Get("json") == "-" {
			continue
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		index := slices.Concat(prefix, f.Index)
		inner := f.Type
		if inner.Kind() == reflect.Pointer && f.IsExported() { // an unexported pointer cannot be allocated
			inner = inner.Elem()
		}
		switch {
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			all = append(all, collect(inner, index, seen)...)
		case f.IsExported():
			all = append(all, field{cmp.Or(name, f.Name), index})
		}
	}
	return all
}

func (fs fields) find(key string) (field, bool) {
	i := slices.IndexFunc(fs, func(f field) bool { return f.name == key })
	if i < 0 {
		i = slices.IndexFunc(fs, func(f field) bool { return strings.EqualFold(f.name, key) })
	}
	if i < 0 {
		return field{}, false
	}
	return fs[i], true
}

func (fs fields) names() []string {
	names := make([]string, len(fs))
	for i, f := range fs {
		names[i] = f.name
	}
	slices.Sort(names)
	return slices.Compact(names)
}
