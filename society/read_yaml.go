package society

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

type yamlReader struct {
	file     Source
	anchored map[*yaml.Node]*value // nil while the anchored value is being read
	merged   int                   // entries visited by << so far
}

func readYAML(data []byte, file Source) (*value, error) {
	docs, err := yamlDocuments(data)
	switch {
	case err != nil:
		return nil, yamlFault(data, file, err)
	case len(docs) == 0:
		return scalar(nullValue, "", file.onLine(1)), nil
	case len(docs) > 1:
		return nil, faultAt(file.onLine(docs[1].Line), "a second document begins here; keep one society in a file")
	}
	r := yamlReader{file: file, anchored: map[*yaml.Node]*value{}}
	return r.value(docs[0], maxDepth)
}

// yamlDocuments returns the content of the first two documents that have any.
func yamlDocuments(data []byte) ([]*yaml.Node, error) {
	dec := yaml.NewDecoder(bytes.NewReader(data))
	var docs []*yaml.Node
	for len(docs) < 2 {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && doc.Content[0].Tag != "!!null" {
			docs = append(docs, doc.Content[0])
		}
	}
	return docs, nil
}

var (
	yamlErrorPrefix  = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	unquotedVariable = regexp.MustCompile(`[{\[,]([^"']*[^"'$])?\$\{`)
)

// yamlFault finds the line of a syntax error. The parser names the start of the
// enclosing block, or no line at all, so this looks for the shortest run of
// lines that fails in the same way.
func yamlFault(data []byte, file Source, err error) error {
	const maxSearched = 2 << 20 // each probe parses the text again
	lines := bytes.SplitAfter(bytes.TrimSuffix(data, []byte("\n")), []byte("\n"))
	cause, line := err.Error(), 1
	if m := yamlErrorPrefix.FindStringSubmatch(cause); m != nil {
		cause = cause[len(m[0]):]
		line, _ = strconv.Atoi(m[1])
	}
	if len(data) <= maxSearched {
		line = 1 + sort.Search(len(lines), func(last int) bool {
			_, partial := yamlDocuments(bytes.Join(lines[:last+1], nil))
			return partial != nil && partial.Error() == err.Error()
		})
	}
	line = min(max(line, 1), len(lines))
	text := lines[line-1]
	fix := "check the indentation, quotes and brackets"
	switch indent := text[:len(text)-len(bytes.TrimLeft(text, " \t"))]; {
	case bytes.ContainsRune(indent, '\t'):
		fix = "indent with spaces, not tabs"
	case unquotedVariable.Match(text):
		fix = `inside { } or [ ], put quotes around "${VARIABLE}"`
	case strings.Contains(cause, "anchor"):
		fix = "define the anchor first, or put quotes around text that begins with *"
	}
	return faultAt(file.onLine(line), "not valid YAML: %s; %s", cause, fix)
}

// value converts n. Aliases share their anchor's value, so that nothing grows here.
func (r *yamlReader) value(n *yaml.Node, depth int) (*value, error) {
	at := r.file.onLine(n.Line)
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Anchor == "" {
		return r.convert(n, depth)
	}
	if v, seen := r.anchored[n]; seen {
		if v == nil {
			return nil, faultAt(at, "the alias *%s is inside its own anchor; move it out", n.Anchor)
		}
		return v, nil
	}
	r.anchored[n] = nil
	v, err := r.convert(n, depth)
	r.anchored[n] = v
	return v, err
}

func (r *yamlReader) convert(n *yaml.Node, depth int) (*value, error) {
	at := r.file.onLine(n.Line)
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		return nil, faultAt(at, "the tag %.60s has no meaning here; remove it, or put quotes around the text", n.Tag)
	case n.Kind == yaml.ScalarNode && n.Tag == "!!null":
		return scalar(nullValue, n.Value, at), nil
	case n.Kind == yaml.ScalarNode && n.Tag != "!!str" && isLiteral(n.Value):
		return scalar(literalValue, n.Value, at), nil
	case n.Kind == yaml.ScalarNode:
		return scalar(textValue, n.Value, at), nil
	case depth == 0:
		return nil, tooDeep(at)
	case n.Kind == yaml.MappingNode:
		return r.mapping(n, depth-1)
	}
	list := &value{kind: listValue, at: at}
	for _, item := range n.Content {
		v, err := r.value(item, depth-1)
		if err != nil {
			return nil, err
		}
		list.put("", v)
	}
	return list, nil
}

func (r *yamlReader) mapping(n *yaml.Node, depth int) (*value, error) {
	m := &value{kind: mapValue, at: r.file.onLine(n.Line), entries: make([]entry, 0, len(n.Content)/2)}
	var bases []entry
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, line := n.Content[i], n.Content[i].Line
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, faultAt(r.file.onLine(line), "a key is a list or a map; put quotes around text that holds brackets")
		}
		v, err := r.value(n.Content[i+1], depth)
		switch {
		case err != nil:
			return nil, err
		case key.Tag != "!!merge":
			m.entries = append(m.entries, entry{key.Value, line, v})
		case v.kind == listValue:
			bases = append(bases, v.entries...)
		default:
			bases = append(bases, entry{line: line, value: v})
		}
	}
	return m, r.merge(m, bases)
}

// merge gives m the entries of its << maps whose keys it lacks.
func (r *yamlReader) merge(m *value, bases []entry) error {
	if len(bases) == 0 {
		return nil
	}
	has := map[string]bool{}
	for _, e := range m.entries {
		has[e.key] = true
	}
	for _, base := range bases {
		if base.value.kind != mapValue {
			return faultAt(base.source(), "<< is given %s; give it a map or an alias of one", base.value.describe())
		}
		if r.merged += 1 + len(base.value.entries); r.merged*valueWeight > maxWeight {
			return tooHeavy(m.at)
		}
		for _, e := range base.value.entries {
			if !has[e.key] {
				has[e.key] = true
				m.entries = append(m.entries, e)
			}
		}
	}
	return nil
}
