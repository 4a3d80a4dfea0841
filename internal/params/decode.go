package params

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/rove-agents/rove/internal/suggest"
)

// maxDepth bounds the work on recursive types, since each level is scanned anew.
const maxDepth = 64

// decoder walks JSON that is known to be valid, and collects faults.
type decoder struct {
	path   []string
	faults Faults
}

func (d *decoder) fail(format string, args ...any) {
	d.faults = append(d.faults, Fault{Path: slices.Clone(d.path), Message: fmt.Sprintf(format, args...)})
}

func (d *decoder) check(err error) bool {
	if err != nil {
		d.fail("%v", err)
	}
	return err == nil
}

func (d *decoder) mismatch(raw []byte, want string) {
	d.fail("found %s; write %s", describe(raw), want)
}

// each visits the members of an object or a list, with the path set to each.
func (d *decoder) each(members []member, visit func(i int, m member)) {
	if len(d.path) >= maxDepth {
		d.fail("values are nested more than %d deep", maxDepth)
		return
	}
	for i, m := range members {
		d.path = append(d.path, m.key)
		visit(i, m)
		d.path = d.path[:len(d.path)-1]
	}
}

func (d *decoder) set(raw []byte, v reflect.Value) {
	if raw[0] == 'n' {
		if k := v.Kind(); k == reflect.Pointer || k == reflect.Slice || k == reflect.Map || k == reflect.Interface {
			v.SetZero()
		}
		return
	}
	switch custom := v.Addr().Interface().(type) {
	case json.Unmarshaler:
		d.check(custom.UnmarshalJSON(raw))
		return
	case encoding.TextUnmarshaler:
		if isScalar(raw) {
			d.check(custom.UnmarshalText([]byte(text(raw))))
			return
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		d.set(raw, v.Elem())
	case reflect.Struct:
		d.setStruct(raw, v)
	case reflect.Map:
		d.setMap(raw, v)
	case reflect.Slice, reflect.Array:
		d.setList(raw, v)
	case reflect.Interface:
		d.setAny(raw, v)
	default:
		if !isScalar(raw) {
			d.mismatch(raw, "a single value")
			return
		}
		d.check(setScalar(text(raw), v))
	}
}

func (d *decoder) setStruct(raw []byte, v reflect.Value) {
	if raw[0] != '{' {
		d.mismatch(raw, "a map of names to values")
		return
	}
	fields := fieldsOf(v.Type())
	given := map[string]string{}
	d.each(split(raw), func(_ int, m member) {
		f, ok := fields.find(m.key)
		if !ok {
			d.fail("no such field; %s", suggest.Hint(m.key, fields.names()))
			return
		}
		if first, twice := given[f.name]; twice {
			d.fail("already given as %q; keep one", first)
			return
		}
		given[f.name] = m.key
		d.set(m.raw, f.in(v))
	})
}

func (d *decoder) setMap(raw []byte, v reflect.Value) {
	if raw[0] != '{' {
		d.mismatch(raw, "a map of keys to values")
		return
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	given := map[string]bool{}
	d.each(split(raw), func(_ int, m member) {
		if given[m.key] {
			d.fail("the key is given twice; keep one")
			return
		}
		given[m.key] = true
		key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		var err error
		if custom, ok := reflect.TypeAssert[encoding.TextUnmarshaler](key.Addr()); ok {
			err = custom.UnmarshalText([]byte(m.key))
		} else {
			err = setScalar(m.key, key)
		}
		if d.check(err) {
			d.set(m.raw, elem)
			v.SetMapIndex(key, elem)
		}
	})
}

func (d *decoder) setList(raw []byte, v reflect.Value) {
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 && isScalar(raw) {
		d.check(setBytes(text(raw), v))
		return
	}
	if raw[0] != '[' {
		d.mismatch(raw, "a list in square brackets")
		return
	}
	items := split(raw)
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	} else if len(items) != v.Len() {
		d.fail("the list has %d values; write exactly %d", len(items), v.Len())
		return
	}
	d.each(items, func(i int, m member) { d.set(m.raw, v.Index(i)) })
}

// setAny fills an empty interface as encoding/json does, except that whole
// numbers become int64 or uint64 and so stay exact.
func (d *decoder) setAny(raw []byte, v reflect.Value) {
	if v.NumMethod() > 0 {
		d.check(unsupported(v.Type()))
		return
	}
	var t reflect.Type
	switch raw[0] {
	case '{':
		t = reflect.TypeFor[map[string]any]()
	case '[':
		t = reflect.TypeFor[[]any]()
	case '"':
		t = reflect.TypeFor[string]()
	case 't', 'f':
		t = reflect.TypeFor[bool]()
	default:
		t = numberType(string(raw))
	}
	held := reflect.New(t).Elem()
	d.set(raw, held)
	v.Set(held)
}

func numberType(number string) reflect.Type {
	if _, err := strconv.ParseInt(number, 10, 64); err == nil {
		return reflect.TypeFor[int64]()
	}
	if _, err := strconv.ParseUint(number, 10, 64); err == nil {
		return reflect.TypeFor[uint64]()
	}
	return reflect.TypeFor[float64]()
}
