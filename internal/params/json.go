package params

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
)

// The functions here take one valid JSON value with no space around it, so
// package json has no error to give them.

// member is an entry of an object, or an item of a list keyed by its position.
type member struct {
	key string
	raw json.RawMessage
}

// split returns the members of an object or a list, in order, repeats included.
func split(raw []byte) []member {
	dec := json.NewDecoder(bytes.NewReader(raw))
	_, _ = dec.Token()
	var members []member
	for dec.More() {
		m := member{key: strconv.Itoa(len(members))}
		if raw[0] == '{' {
			key, _ := dec.Token()
			m.key, _ = key.(string)
		}
		_ = dec.Decode(&m.raw)
		members = append(members, m)
	}
	return members
}

func isScalar(raw []byte) bool { return raw[0] != '{' && raw[0] != '[' }

// text returns a string's content, or another scalar as it was typed.
func text(raw []byte) string {
	if raw[0] != '"' {
		return string(raw)
	}
	var s string
	_ = json.Unmarshal(raw, &s)
	return s
}

func describe(raw []byte) string {
	switch raw[0] {
	case '{':
		return "a map"
	case '[':
		return "a list"
	}
	return fmt.Sprintf("%.60q", text(raw))
}
