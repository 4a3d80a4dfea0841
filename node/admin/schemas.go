package admin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/rove-agents/rove/society"
)

// configPrefix keeps the names in a society file's schema apart from those of Go types.
const configPrefix = "config."

// schemas are the JSON Schemas of a description, by name.
type schemas object

// newSchemas begins with the definitions in the schema of a society file.
func newSchemas(file []byte) (schemas, error) {
	var parsed struct {
		Defs map[string]json.RawMessage `json:"$defs"`
	}
	if err := json.Unmarshal(bytes.ReplaceAll(file, []byte(`"#/$defs/`), []byte(`"#/components/schemas/`+configPrefix)), &parsed); err != nil {
		return nil, fmt.Errorf("read the schema of society files: %w", err)
	}
	s := schemas{}
	for name, schema := range parsed.Defs {
		s[configPrefix+name] = schema
	}
	return s, nil
}

func ref(name string) object { return object{"$ref": "#/components/schemas/" + name} }

func (s schemas) content(body shape) object {
	var schema object
	attributes := ref(configPrefix + string(body.attributes))
	typed := func() object {
		return object{"allOf": []object{s.of(reflect.TypeFor[society.Object]()), {"properties": object{"attributes": attributes}}}}
	}
	switch {
	case body.media == fileMedia:
		return object{fileMedia: object{}}
	case body.media == patchMedia:
		schema = object{"type": "object"}
	case body.attributes == "":
		schema = s.of(body.of)
	case body.of == nil:
		schema = attributes
	case body.of.Kind() == reflect.Slice:
		schema = object{"type": "array", "items": typed()}
	default:
		schema = typed()
	}
	return object{body.media: object{"schema": schema}}
}

// of returns the schema of what encoding/json makes of the API's types.
func (s schemas) of(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return object{}
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	}
	switch t.Kind() {
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int, reflect.Int64, reflect.Uint64:
		return object{"type": "integer"}
	case reflect.Float64:
		return object{"type": "number"}
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case reflect.Struct:
		return s.ofStruct(t)
	default:
		return object{}
	}
}

func (s schemas) ofStruct(t reflect.Type) object {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if _, pkg, ok := strings.Cut(t.PkgPath(), "/agent/"); ok { // each of those has a Status
		name = strings.ToUpper(pkg[:1]) + pkg[1:] + name
	}
	if s[name] != nil {
		return ref(name)
	}
	properties, required := object{}, []string{}
	schema := object{"type": "object", "properties": properties}
	s[name] = schema // before its fields, which may refer to it
	for _, f := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		if properties[key] = s.of(f.Type); options == "" {
			required = append(required, key)
		}
	}
	schema["required"] = required
	return ref(name)
}
