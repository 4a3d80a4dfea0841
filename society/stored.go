package society

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// storeVersion rises when an older build could no longer read config.json.
const storeVersion = 1

// stored is the content of config.json.
type stored struct {
	tree *object // the node as it is declared now
	file *object // the node as the file declared it at the last start
	// taken lists agents that were declared here at run time although the file
	// gave them to another node. The merge does not take that for news.
	taken []string
}

// encode writes one object to a line, so that people can read and compare the file.
func (s stored) encode() []byte {
	taken := &value{kind: listValue}
	for _, name := range s.taken {
		taken.put("", verbatim(name, Source{}))
	}
	b := fmt.Appendf(nil, "{\"version\":%d,\n\"taken\":", storeVersion)
	b = taken.appendJSON(b, asResolved)
	b = appendObject(append(b, ",\n\"tree\":"...), s.tree)
	b = appendObject(append(b, ",\n\"file\":"...), s.file)
	return append(b, "}\n"...)
}

// appendObject writes {id, type, attributes, children}. The id holds the name.
func appendObject(b []byte, o *object) []byte {
	b = appendString(append(b, `{"id":`...), o.id())
	b = appendString(append(b, `,"type":`...), o.typ.name)
	attrs := value{kind: mapValue}
	for _, key := range o.storedKeys() {
		attrs.put(key, o.attrs[key])
	}
	b = attrs.appendJSON(append(b, `,"attributes":`...), asWritten)
	if len(o.children) > 0 {
		b = append(b, `,"children":[`...)
		for _, c := range o.children {
			b = append(appendObject(append(b, "\n  "...), c), ',')
		}
		b[len(b)-1] = ']'
	}
	return append(b, '}')
}

func (o *object) storedKeys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.attrs)), func(key string) bool { return key == o.typ.namedBy })
}

const restoreIt = "restore it, or delete it to start from the society file alone"

func readStored(path, node string) (stored, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return stored{}, fmt.Errorf("read the stored configuration: %w", err)
	}
	var head struct{ Version int }
	if err = json.Unmarshal(data, &head); err == nil && head.Version > storeVersion {
		return stored{}, fmt.Errorf("%s has format version %d, and this build reads up to %d; run a newer build", path, head.Version, storeVersion)
	}
	var s stored
	if err == nil && head.Version < 1 {
		err = errors.New("it has no version")
	}
	if err == nil {
		s, err = decodeStored(data, Source{Layer: FromFile, Name: path})
	}
	if err != nil {
		return stored{}, fmt.Errorf("%s is damaged: %w; %s", path, err, restoreIt)
	}
	if s.tree.name != node {
		return stored{}, fmt.Errorf("%s belongs to node %q, not %q; give each node a folder of its own", path, s.tree.name, node)
	}
	return s, nil
}

func decodeStored(data []byte, file Source) (stored, error) {
	const wrapping = 5 // the levels around an agent's params
	doc, err := readJSON(data, file, maxDepth+wrapping)
	if err != nil {
		return stored{}, err
	}
	var s stored
	for _, e := range doc.member("taken").entries {
		s.taken = append(s.taken, e.value.text)
	}
	if s.tree, err = decodeObject(doc.member("tree"), []*objectType{nodeType}); err == nil {
		s.file, err = decodeObject(doc.member("file"), []*objectType{nodeType})
	}
	return s, err
}

// member returns the value under key, or an empty one.
func (v *value) member(key string) *value {
	if i := slices.IndexFunc(v.entries, func(e entry) bool { return e.key == key }); i >= 0 {
		return v.entries[i].value
	}
	return &value{at: v.at}
}

func decodeObject(v *value, allowed []*objectType) (*object, error) {
	id, typeName := v.member("id").text, v.member("type").text
	i := slices.IndexFunc(allowed, func(t *objectType) bool { return t.name == typeName })
	if i < 0 {
		return nil, fmt.Errorf("line %d has an object of unknown type %q", v.at.Line, typeName)
	}
	o := &object{typ: allowed[i], name: id[min(len(typeName)+1, len(id)):], attrs: map[string]*value{}, at: v.at}
	if o.id() != id || o.name == "" && !o.typ.single {
		return nil, fmt.Errorf("line %d has a %s with the id %q", v.at.Line, typeName, id)
	}
	for _, e := range v.member("attributes").entries {
		if o.typ.attribute(e.key) == nil && (!o.typ.open || e.key != settingsKey) {
			return nil, fmt.Errorf("line %d has the unknown attribute %q", e.line, e.key)
		}
		o.attrs[e.key] = e.value
	}
	for _, e := range v.member("children").entries {
		child, err := decodeObject(e.value, o.typ.children)
		if err != nil {
			return nil, err
		}
		o.children = append(o.children, child)
	}
	return o, nil
}

// agentDocument returns a as a file would hold it, with nothing left to expand.
func agentDocument(a Agent) (*value, error) {
	doc := &value{kind: mapValue}
	if a.Name != "" {
		doc.put("name", verbatim(a.Name, Source{}))
	}
	doc.put("kind", verbatim(a.Kind, Source{}))
	if a.Restart {
		doc.put("restart", scalar(literalValue, "true", Source{}))
	}
	if a.Durable {
		doc.put("durable", scalar(literalValue, "true", Source{}))
	}
	if len(a.Requires) > 0 {
		requires := &value{kind: mapValue}
		for _, key := range slices.Sorted(maps.Keys(a.Requires)) {
			requires.put(key, verbatim(a.Requires[key], Source{}))
		}
		doc.put("requires", requires)
	}
	if len(bytes.TrimSpace(a.Params)) > 0 {
		params, err := readJSON(a.Params, Source{Name: "params"}, maxDepth)
		if err != nil {
			return nil, err
		}
		params.makeVerbatim()
		doc.put("params", params)
	}
	return doc, nil
}

func (v *value) makeVerbatim() {
	v.expanded, v.written = true, escape(v.text)
	for _, e := range v.entries {
		e.value.makeVerbatim()
	}
}
