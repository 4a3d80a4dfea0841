package params

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Encode returns a Go map or struct as the JSON object that [Apply] reads back.
// Beyond encoding/json, it writes durations with their unit, infinite numbers,
// and map keys of any scalar type; and it leaves out fields that are nil.
func Encode(v any) ([]byte, error) {
	if v == nil {
		return nil, nil
	}
	plain, err := simplify(reflect.ValueOf(v), 3*maxDepth) // a level may hold an interface and a pointer
	if err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

func simplify(v reflect.Value, depth int) (plain any, err error) {
	switch k := v.Kind(); {
	case depth == 0:
		return nil, errors.New("the parameters hold a cycle, or nest too deeply")
	case (k == reflect.Pointer || k == reflect.Interface || k == reflect.Slice || k == reflect.Map) && v.IsNil():
		return nil, nil
	case k == reflect.Pointer || k == reflect.Interface:
		return simplify(v.Elem(), depth-1)
	}
	switch own := addressOf(v).(type) {
	case *time.Duration:
		return own.String(), nil
	case json.Marshaler, encoding.TextMarshaler, *[]byte:
		return own, nil
	}
	switch v.Kind() {
	case reflect.Struct:
		return simplifyStruct(v, depth)
	case reflect.Map:
		return simplifyMap(v, depth)
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = simplify(v.Index(i), depth-1)
		}
		return items, err
	default:
		return simplifyScalar(v)
	}
}

// addressOf returns a pointer to a copy of v, which has all of its methods.
func addressOf(v reflect.Value) any {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p.Interface()
}

func simplifyScalar(v reflect.Value) (any, error) {
	switch {
	case v.CanFloat() && (math.IsInf(v.Float(), 0) || math.IsNaN(v.Float())):
		return fmt.Sprint(v.Float()), nil
	case v.Kind() == reflect.String && !utf8.ValidString(v.String()):
		return nil, fmt.Errorf("%.60q is not valid UTF-8; pass it as []byte", v.String())
	}
	return v.Interface(), nil
}

func simplifyStruct(v reflect.Value, depth int) (map[string]any, error) {
	entries, seen := map[string]any{}, map[string]bool{}
	for _, f := range fieldsOf(v.Type()) {
		if seen[f.name] {
			continue
		}
		seen[f.name] = true
		value, nilEmbedded := v.FieldByIndexErr(f.index)
		if nilEmbedded != nil || !value.CanInterface() || omitted(v.Type().FieldByIndex(f.index), value) {
			continue
		}
		plain, err := simplify(value, depth-1)
		if err != nil {
			return nil, err
		}
		if plain != nil {
			entries[f.name] = plain
		}
	}
	return entries, nil
}

func omitted(f reflect.StructField, v reflect.Value) bool {
	options := strings.Split(f.Tag.Get("json"), ",")[1:]
	return v.IsZero() && (slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero"))
}

func simplifyMap(v reflect.Value, depth int) (map[string]any, error) {
	entries := make(map[string]any, v.Len())
	for key, value := range v.Seq2() {
		name, err := keyText(key, depth)
		if err == nil {
			entries[name], err = simplify(value, depth-1)
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func keyText(key reflect.Value, depth int) (string, error) {
	plain, err := simplify(key, depth-1)
	if err != nil {
		return "", err
	}
	if own, ok := plain.(encoding.TextMarshaler); ok {
		name, err := own.MarshalText()
		return string(name), err
	}
	raw, err := json.Marshal(plain)
	if err != nil || plain == nil || !isScalar(raw) {
		return "", fmt.Errorf("a %s cannot be the key of a parameter", key.Type())
	}
	return text(raw), nil
}
