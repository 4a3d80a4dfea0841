package society

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

type jsonReader struct {
	dec   *json.Decoder
	file  Source
	lines lineEnds
}

func readJSON(data []byte, file Source, depth int) (*value, error) {
	r := jsonReader{json.NewDecoder(bytes.NewReader(data)), file, findLineEnds(data)}
	// Unmarshal, unlike the token reader, gives offsets from the start of the text.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		offset := max(int(syntax.Offset)-1, 0)
		return nil, faultAt(file.onLine(r.lines.line(offset)), "not valid JSON: %v; %s", syntax, jsonFix(data, offset))
	}
	r.dec.UseNumber()
	return r.value(depth)
}

func jsonFix(data []byte, offset int) string {
	switch {
	case bytes.HasSuffix(bytes.TrimSpace(data[:offset]), []byte(",")) && bytes.ContainsAny(data[offset:offset+1], "]}"):
		return "remove the comma before it"
	case bytes.HasPrefix(data[offset:], []byte("/")), bytes.HasPrefix(data[offset:], []byte("#")):
		return "remove the comment, or use YAML or TOML"
	}
	return "check the double quotes, commas and brackets"
}

func (r *jsonReader) token() (json.Token, Source, error) {
	token, err := r.dec.Token()
	at := r.file.onLine(r.lines.line(int(r.dec.InputOffset()) - 1))
	if err != nil {
		return nil, at, faultAt(at, "not valid JSON: %v", err)
	}
	return token, at, nil
}

// value reads the next value, in which containers may nest depth deep.
func (r *jsonReader) value(depth int) (*value, error) {
	token, at, err := r.token()
	if err != nil {
		return nil, err
	}
	switch t := token.(type) {
	case nil:
		return scalar(nullValue, "", at), nil
	case string:
		return scalar(textValue, t, at), nil
	case json.Delim:
		if depth == 0 {
			return nil, tooDeep(at)
		}
		v := &value{kind: listValue, at: at}
		if t == '{' {
			v.kind = mapValue
		}
		return v, r.fill(v, depth-1)
	}
	return scalar(literalValue, fmt.Sprint(token), at), nil
}

func (r *jsonReader) fill(v *value, depth int) error {
	for r.dec.More() {
		var e entry
		if v.kind == mapValue {
			key, at, err := r.token()
			if err != nil {
				return err
			}
			e.key, _ = key.(string)
			e.line = at.Line
		}
		var err error
		if e.value, err = r.value(depth); err != nil {
			return err
		}
		if v.kind == listValue {
			e.line = e.value.at.Line
		}
		v.entries = append(v.entries, e)
	}
	_, _, err := r.token()
	return err
}
