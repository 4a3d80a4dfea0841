package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/fault"
)

// JSON returns the agent's present state on one line: an object with a key for
// each field. A field is as encoding/json or protojson writes it or, if they
// cannot, as [StateJSON] does. So is a [Snapshotter], unless it has MarshalJSON.
func (s *State) JSON(agent any) ([]byte, error) {
	if own, ok := agent.(Snapshotter); ok {
		if _, ok := agent.(json.Marshaler); ok {
			return plainJSON(agent)
		}
		body, err := snapshot(own)
		if err != nil {
			return nil, err
		}
		return snapshotJSON(body)
	}
	out := []byte{'{'}
	for i, f := range s.fields {
		value, err := f.json(reflect.ValueOf(agent).Elem().FieldByIndex(f.index))
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.name, err)
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendString(out, f.name), ':'), value...)
	}
	return append(out, '}'), nil
}

func (f *stateField) json(v reflect.Value) (text []byte, err error) {
	if m := f.message(v); m != nil {
		text, err = ToJSON(m)
	} else if err = f.shape.checkDepth(v.Addr().Interface()); err == nil {
		text, err = plainJSON(v.Addr().Interface())
	}
	if err == nil {
		return text, nil
	}
	var saved bytes.Buffer
	if err := f.save(&saved, v); err != nil {
		return nil, err
	}
	return transcribe(saved.Bytes(), 1)
}

// StateJSON shows a saved state without its Go type. Bytes are in base64; NaN,
// the infinities and keys that are not text become text. What a [Snapshotter]
// wrote is shown as it is if it is JSON, and otherwise under the key "snapshot"
// or "snapshot_base64".
func StateJSON(state []byte) ([]byte, error) {
	saved, err := parseState(state)
	switch {
	case err != nil:
		return nil, err
	case saved.form == formOwn:
		return snapshotJSON(saved.body)
	}
	text, err := transcribe(saved.body, 0)
	if err != nil {
		return nil, fmt.Errorf("the state is damaged: %w", err)
	}
	return text, nil
}

func snapshotJSON(body []byte) ([]byte, error) {
	switch {
	case !utf8.Valid(body):
		return plainJSON(map[string][]byte{"snapshot_base64": body})
	case json.Valid(body):
		return plainJSON(json.RawMessage(body))
	}
	return plainJSON(map[string]string{"snapshot": string(body)})
}

func plainJSON(v any) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := fault.Guard(func() error { return enc.Encode(v) }); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte{'\n'}), nil
}

func appendString(b []byte, s string) []byte {
	text, _ := plainJSON(s) // any string can be written
	return append(b, text...)
}
