package params

import "reflect"

// Fields returns the fields of the struct t that [Apply] can set, each under the
// name that selects it.
func Fields(t reflect.Type) []reflect.StructField {
	var all []reflect.StructField
	seen := map[string]bool{}
	for _, f := range fieldsOf(t) {
		if !seen[f.name] {
			seen[f.name] = true
			all = append(all, f.describe(t))
		}
	}
	return all
}

// Field returns the field of the struct t that key selects.
func Field(t reflect.Type, key string) (reflect.StructField, bool) {
	f, ok := fieldsOf(t).find(key)
	if !ok {
		return reflect.StructField{}, false
	}
	return f.describe(t), true
}

func (f field) describe(t reflect.Type) reflect.StructField {
	described := t.FieldByIndex(f.index)
	described.Name = f.name
	return described
}
