package society

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rove-agents/rove/internal/params"
)

type jsonMap = map[string]any

var scalarTypes = []string{"string", "number", "boolean"}

func matching(pattern string) jsonMap { return jsonMap{"type": "string", "pattern": pattern} }

// Schema returns a JSON Schema (draft 2020-12) of a society file, for the program that
// s was checked against. Each [Type] but the society has an entry of its name under
// $defs. It checks the form of each value, and none of the rules that span objects.
func (s *Society) Schema() []byte {
	c := s.in.catalog
	root, defs := typeSchema(societyType, c), jsonMap{}
	for _, t := range allTypes()[1:] {
		defs[string(t.id)] = typeSchema(t, c)
	}
	root["$schema"], root["title"], root["$defs"] = "https://json-schema.org/draft/2020-12/schema", "Rove society file", defs
	text, _ := json.MarshalIndent(root, "", "  ") // it holds only maps, lists and scalars
	return append(text, '\n')
}

func typeSchema(t *objectType, c Catalog) jsonMap {
	properties, required := jsonMap{}, []string{}
	for _, a := range t.attributes {
		if a.notFile {
			continue
		}
		if properties[a.key] = attributeSchema(&a); a.required != "" {
			required = append(required, a.key)
		}
	}
	for _, child := range t.children {
		one := jsonMap{"$ref": "#/$defs/" + string(child.id)}
		if child.single {
			properties[child.key] = jsonMap{"description": child.help, "anyOf": []any{one, jsonMap{"type": "null"}}}
		} else {
			properties[child.key] = jsonMap{"description": child.help, "type": []string{"array", "null"}, "items": one}
		}
	}
	s := jsonMap{"type": "object", "properties": properties, "required": required, "additionalProperties": t.open}
	switch {
	case t.relay:
		settings := structSchema(c.relay(t).Settings, nil, t.keys()...)
		maps.Copy(settings["properties"].(jsonMap), properties)
		maps.Copy(s, settings)
		s["type"] = "object"
	case t.open:
		known := c.plugins(t)
		if t == endpointType {
			known = c.endpointTypes()
		}
		choose(s, t.attribute(t.namedBy), known, func(settings reflect.Type) jsonMap { return structSchema(settings, nil, t.namedBy) })
	case t.attribute("kind") != nil:
		choose(s, t.attribute("kind"), c.Kinds, func(kind reflect.Type) jsonMap {
			return jsonMap{"properties": jsonMap{"params": structSchema(kind, nil)}}
		})
	}
	return s
}

// choose lets a take only the names in known, each of which brings its own rules.
func choose(s jsonMap, a *attribute, known map[string]reflect.Type, rules func(reflect.Type) jsonMap) {
	names := slices.Sorted(maps.Keys(known))
	if len(names) == 0 {
		return
	}
	var cases []any
	for _, name := range names {
		chosen := jsonMap{"properties": jsonMap{a.key: jsonMap{"const": name}}, "required": []string{a.key}}
		cases = append(cases, jsonMap{"if": chosen, "then": rules(known[name])})
	}
	s["allOf"] = cases
	s["properties"].(jsonMap)[a.key] = jsonMap{"description": a.help, "anyOf": []any{jsonMap{"enum": names}, matching(`\$\{`)}}
}

func attributeSchema(a *attribute) jsonMap {
	one := jsonMap{"type": scalarTypes}
	switch {
	case a.whole:
		one = jsonMap{"type": []string{"string", "array"}, "items": jsonMap{"type": scalarTypes}}
	case a.shape == textList:
		one = jsonMap{"type": []string{"string", "array"}, "items": orVariable(addressSchema)}
	case a.shape == textMap:
		one = jsonMap{"type": "object", "additionalProperties": jsonMap{"type": append([]string{"null"}, scalarTypes...)}}
	case a.shape == document:
		one = jsonMap{"type": "object"}
	case a.schema != nil:
		one = orVariable(a.schema)
	}
	s := jsonMap{"description": a.help, "anyOf": []any{one, jsonMap{"type": "null"}}}
	if text := a.describe().Default; a.shape == onOff {
		s["default"] = text == "true"
	} else if text != "" {
		s["default"] = text
	}
	return s
}

func orVariable(s jsonMap) jsonMap {
	return jsonMap{"anyOf": []any{s, matching(`\$\{`), jsonMap{"type": "null"}}}
}

// structSchema lists the fields for editors to offer, and checks them in any
// letter case. t may be nil. outer has the structs that it is nested in.
func structSchema(t reflect.Type, outer []reflect.Type, otherKeys ...string) jsonMap {
	offered, checked := jsonMap{}, jsonMap{}
	for _, key := range otherKeys {
		offered[key] = true
	}
	if t != nil && t.Kind() == reflect.Struct {
		for _, f := range params.Fields(t) {
			offered[f.Name] = true
			if checked[anyCase(f.Name)] = fieldSchema(f.Type, append(outer, t)); isSecret(f) && f.Type.Kind() == reflect.String {
				checked[anyCase(f.Name)] = jsonMap{"type": []string{"string", "null"}, "pattern": onlyVariables.String()}
			}
		}
	}
	return jsonMap{"type": []string{"object", "null"}, "properties": offered, "patternProperties": checked, "additionalProperties": false}
}

func fieldSchema(t reflect.Type, outer []reflect.Type) any {
	const deepest = 8 // which also ends a recursive type
	custom := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[params.Size]():
		return orVariable(jsonMap{"anyOf": []any{sizeSchema, jsonMap{"enum": []any{0, "0"}}}})
	case custom || len(outer) > deepest || slices.Contains(outer, t):
		return true
	case t == reflect.TypeFor[time.Duration]():
		return orVariable(jsonMap{"anyOf": []any{matching(strings.Replace(durationPattern, `\+?`, `[-+]?`, 1)), jsonMap{"enum": []any{0, "0"}}}})
	case t.Kind() == reflect.Pointer:
		return fieldSchema(t.Elem(), append(outer, t))
	case t.Kind() == reflect.Struct:
		return structSchema(t, outer)
	case t.Kind() == reflect.Map:
		return jsonMap{"type": []string{"object", "null"}, "additionalProperties": fieldSchema(t.Elem(), append(outer, t))}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return jsonMap{"type": []string{"string", "array", "null"}}
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return jsonMap{"type": []string{"array", "null"}, "items": fieldSchema(t.Elem(), append(outer, t))}
	case t.Kind() == reflect.Bool:
		return orVariable(switchSchema)
	case t.Kind() == reflect.String:
		return jsonMap{"type": append([]string{"null"}, scalarTypes...)}
	case zero.CanInt() || zero.CanUint():
		return orVariable(jsonMap{"type": []string{"integer", "string"}, "pattern": `^[-+]?\.?\d`})
	case zero.CanFloat():
		return jsonMap{"type": []string{"number", "string", "null"}}
	}
	return true
}

// anyCase returns a pattern for name in any letter case, since JSON Schema has no such flag.
func anyCase(name string) string {
	var b strings.Builder
	for _, r := range name {
		if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); lower != upper {
			b.WriteString("[" + string(lower) + string(upper) + "]")
		} else {
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return "^" + b.String() + "$"
}
