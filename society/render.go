package society

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format is a format in which a society file can be written.
type Format string

// The formats.
const (
	YAML Format = "yaml"
	JSON Format = "json"
)

func render(doc *value, format Format) ([]byte, error) {
	var out bytes.Buffer
	if format == JSON {
		err := json.Indent(&out, doc.appendJSON(nil, asWritten), "", "  ")
		return append(out.Bytes(), '\n'), err
	}
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	err := errors.Join(enc.Encode(yamlNode(doc, societyType)), enc.Close())
	return out.Bytes(), err
}

// yamlNode writes the society and its nodes as blocks, and all else on one line.
// t is the type of v or of its items, or nil.
func yamlNode(v *value, t *objectType) *yaml.Node {
	text := func(s string) *yaml.Node {
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
		if s == "<<" || isLiteral(s) || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
			n.Style = yaml.DoubleQuotedStyle
		}
		return n
	}
	switch v.kind {
	case nullValue:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case literalValue:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.text}
	case textValue:
		return text(v.written)
	}
	n := &yaml.Node{Kind: yaml.SequenceNode}
	if t == nil || v.kind == mapValue && len(t.children) == 0 {
		n.Style = yaml.FlowStyle
	}
	if v.kind == mapValue {
		n.Kind = yaml.MappingNode
	}
	for _, e := range v.entries {
		below := t
		if v.kind == mapValue {
			if n.Content = append(n.Content, text(e.key)); t != nil {
				below = t.childType(e.key)
			}
		}
		n.Content = append(n.Content, yamlNode(e.value, below))
	}
	return n
}
