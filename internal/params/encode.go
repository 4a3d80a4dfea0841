package params

import (
	"encoding"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"time"
)

const maxEncodeDepth = 64

// Encode returns a Go map or struct as the JSON object that [Apply] reads. It
// differs from encoding/json in writing durations with their unit.
func Encode(v any) ([]byte, error) {
	if v == nil {
		return nil, nil
	}
	plain, err := simplify(reflect.ValueOf(v), maxEncodeDepth)
	if err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

func simplify(v reflect.Value, depth int) (plain any, err error) {
	if depth == 0 {
		return nil, errors.New("the parameters hold a cycle, or nest too deeply")
	}
	if v.CanInterface() {
		switch own := v.Interface().(type) {
		case time.Duration:
			return own.String(), nil
		case json.Marshaler, encoding.TextMarshaler, []byte:
			return own, nil
		}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		if v.IsNil() {
			return nil, nil
		}
	default:
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return simplify(v.Elem(), depth-1)
	case reflect.Struct:
		return simplifyStruct(v, depth)
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = simplify(v.Index(i), depth-1)
		}
		return items, err
	case reflect.Map:
		entries := reflect.MakeMap(reflect.MapOf(v.Type().Key(), reflect.TypeFor[any]()))
		for it := v.MapRange(); err == nil && it.Next(); {
			plain, err = simplify(it.Value(), depth-1)
			entries.SetMapIndex(it.Key(), reflect.ValueOf(&plain).Elem())
		}
		return entries.Interface(), err
	default:
		return v.Interface(), nil
	}
}

func simplifyStruct(v reflect.Value, depth int) (map[string]any, error) {
	promoted, own := map[string]any{}, map[string]any{}
	for f, value := range v.Fields() {
		embedded := f.Anonymous && f.Type.Kind() == reflect.Struct && f.Tag.Get("json") == ""
		if !f.IsExported() && !embedded || f.Tag.Get("rove") == "-" || f.Tag.Get("json") == "-" {
			continue
		}
		plain, err := simplify(value, depth-1)
		if err != nil {
			return nil, err
		}
		if inner, ok := plain.(map[string]any); ok && embedded {
			maps.Copy(promoted, inner)
		} else if plain != nil {
			own[f.Name] = plain
		}
	}
	maps.Copy(promoted, own)
	return promoted, nil
}
