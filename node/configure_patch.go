package node

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/rove-agents/rove/internal/params"
)

// attributesOf returns a struct or a map as the body of an edit has it.
func attributesOf(settings any) (attributes map[string]any, err error) {
	text, err := params.Encode(settings)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&attributes)
	return attributes, err
}

// escaped returns a JSON value with nothing in it that would be taken for a variable.
func escaped(value any) any {
	switch v := value.(type) {
	case string:
		if strings.Contains(v, "${") || strings.Contains(v, "$$") {
			return strings.ReplaceAll(v, "$", "$$")
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = escaped(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for key, member := range v {
			members[key] = escaped(member)
		}
		return members
	}
	return value
}

// patchBetween returns the JSON merge patch that makes next of old.
func patchBetween(old, next map[string]any) map[string]any {
	patch := map[string]any{}
	for key := range old {
		patch[key] = nil
	}
	for key, value := range next {
		was, wasMap := old[key].(map[string]any)
		switch now, isMap := value.(map[string]any); {
		case reflect.DeepEqual(value, old[key]):
			delete(patch, key)
		case wasMap && isMap:
			patch[key] = patchBetween(was, now)
		default:
			patch[key] = value
		}
	}
	return patch
}
