package society

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"
)

// jsonReader walks text that encoding/json has found valid. That package's own
// token reader takes several times as long, which a start with a large store feels.
type jsonReader struct {
	rest []byte
	at   Source
}

func readJSON(data []byte, file Source, depth int) (*value, error) {
	if !json.Valid(data) {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
		offset := max(int(syntax.Offset)-1, 0)
		return nil, faultAt(file.onLine(findLineEnds(data).line(offset)), "not valid JSON: %v; %s", syntax, jsonFix(data, offset))
	}
	r := jsonReader{data, file.onLine(1)}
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

// peek skips to the next value or closing bracket, and returns its first byte.
func (r *jsonReader) peek() byte {
	for ; ; r.rest = r.rest[1:] {
		switch c := r.rest[0]; c {
		case '\n':
			r.at.Line++
		case ' ', '\t', '\r', ',', ':':
		default:
			return c
		}
	}
}

// value reads the next value, in which containers may nest depth deep.
func (r *jsonReader) value(depth int) (*value, error) {
	switch r.peek() {
	case '"':
		return scalar(textValue, r.text(), r.at), nil
	case '[':
		return r.container(listValue, depth)
	case '{':
		return r.container(mapValue, depth)
	}
	end := bytes.IndexAny(r.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(r.rest)
	}
	word := string(r.rest[:end])
	if r.rest = r.rest[end:]; word == "null" {
		return scalar(nullValue, "", r.at), nil
	}
	return scalar(literalValue, word, r.at), nil
}

func (r *jsonReader) text() string {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.rest[:end+1]
	if r.rest = r.rest[end+1:]; !escaped && utf8.Valid(quoted) {
		return string(quoted[1:end])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	return text
}

func (r *jsonReader) container(kind valueKind, depth int) (*value, error) {
	if depth == 0 {
		return nil, tooDeep(r.at)
	}
	v := &value{kind: kind, at: r.at}
	for r.rest = r.rest[1:]; r.peek() != ']' && r.peek() != '}'; {
		e := entry{line: r.at.Line}
		if kind == mapValue {
			e.key = r.text()
		}
		var err error
		if e.value, err = r.value(depth - 1); err != nil {
			return nil, err
		}
		v.entries = append(v.entries, e)
	}
	r.rest = r.rest[1:]
	return v, nil
}
