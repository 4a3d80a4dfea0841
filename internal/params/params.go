// Package params sets a struct's fields from a JSON object. It is the one
// decoder for agents' parameters and for the settings of links and aspects, so
// a value reads alike from a file, the environment and the API.
//
// The field's type decides how a scalar is read: a number given to a string
// field stays the text that was typed, and "5" given to an integer field is 5.
package params

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// Fault is one value that could not be set.
type Fault struct {
	// Path leads to the value through keys, as the input spells them, and list
	// positions in decimal. It is empty when the input as a whole is at fault.
	Path []string
	// Message is the cause and, after a semicolon, the fix.
	Message string
}

func (f Fault) Error() string {
	if len(f.Path) == 0 {
		return f.Message
	}
	return strings.Join(f.Path, ".") + ": " + f.Message
}

// Faults lists everything wrong with one input, in the input's order.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// Apply sets the exported fields of the struct that into points at. Fields that
// the object does not name keep their values, as do a map's other entries; a
// slice is replaced. Empty input and null set nothing.
//
// A key selects the field of that name, or of that json tag, exactly or else
// ignoring case. Fields tagged `rove:"-"` or `json:"-"` cannot be set.
//
// Bad input yields [Faults], and the values that were good have been set.
func Apply(jsonObject []byte, into any) error {
	raw := bytes.TrimSpace(jsonObject)
	if len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot set parameters on %T: it is not a pointer to a value", into)
	}
	if err := json.Unmarshal(raw, new(json.RawMessage)); err != nil {
		return Faults{{Message: "not valid JSON: " + err.Error()}}
	}
	var d decoder
	switch {
	case raw[0] != '{':
		d.mismatch(raw, "a map of names to values")
	case len(bytes.TrimSpace(raw[1:len(raw)-1])) > 0:
		d.set(raw, target.Elem())
	}
	if len(d.faults) > 0 {
		return d.faults
	}
	return nil
}
