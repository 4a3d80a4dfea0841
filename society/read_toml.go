package society

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlReader assembles tables from the parser's expressions, which are the only
// form in which the library gives positions.
type tomlReader struct {
	parser unstable.Parser
	file   Source
	lines  lineEnds
}

// tomlTable is a map that later expressions may add to. For an array of tables
// it is the last element.
type tomlTable struct {
	value   *value
	array   *value      // the array of tables that it belongs to, if any
	typ     *objectType // set where the keys are Rove's own
	depth   int
	defined bool
	tables  map[string]*tomlTable
}

func readTOML(data []byte, file Source) (*value, error) {
	r := tomlReader{file: file, lines: findLineEnds(data)}
	r.parser.Reset(data)
	root := &tomlTable{value: &value{kind: mapValue, at: file.onLine(1)}, typ: societyType, depth: 1}
	current := root
	for r.parser.NextExpression() {
		var err error
		if e := r.parser.Expression(); e.Kind == unstable.KeyValue {
			err = r.assign(current, e)
		} else {
			current, err = r.header(root, e)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.parser.Error(); err != nil {
		offset := len(data) - 1
		if syntax, ok := errors.AsType[*unstable.ParserError](err); ok && len(syntax.Highlight) > 0 {
			offset = int(r.parser.Range(syntax.Highlight).Offset)
		}
		return nil, faultAt(file.onLine(r.lines.line(offset)), "not valid TOML: %v; check the brackets, and that text is in quotes", err)
	}
	return root.value, nil
}

func (r *tomlReader) at(n *unstable.Node) Source {
	return r.file.onLine(r.lines.line(int(n.Raw.Offset)))
}

// walk follows all but the last part of e's dotted key, and returns that part.
func (r *tomlReader) walk(t *tomlTable, e *unstable.Node) (*tomlTable, string, Source, error) {
	for parts := e.Key(); parts.Next(); {
		key, at := string(parts.Node().Data), r.at(parts.Node())
		if t.depth > maxDepth {
			return nil, "", at, tooDeep(at)
		}
		if parts.IsLast() {
			return t, key, at, nil
		}
		t, _ = t.open(key, at)
	}
	return nil, "", r.file, faultAt(r.at(e), "not valid TOML: a key is missing")
}

// open returns the table under key, and whether it had to be made. Rove's own
// keys are folded here, so that [[Nodes]] and [[nodes.agents]] meet.
func (t *tomlTable) open(key string, at Source) (*tomlTable, bool) {
	var typ *objectType
	if t.typ != nil {
		folded := strings.ToLower(key)
		if typ = t.typ.childType(folded); typ != nil || t.typ.attribute(folded) != nil {
			key = folded
		}
	}
	if sub := t.tables[key]; sub != nil {
		return sub, false
	}
	sub := &tomlTable{value: &value{kind: mapValue, at: at}, typ: typ, depth: t.depth + 1}
	if t.tables == nil {
		t.tables = map[string]*tomlTable{}
	}
	t.tables[key] = sub
	t.value.put(key, sub.value)
	return sub, true
}

func (r *tomlReader) header(root *tomlTable, e *unstable.Node) (*tomlTable, error) {
	parent, key, at, err := r.walk(root, e)
	if err != nil {
		return nil, err
	}
	t, isNew := parent.open(key, at)
	switch {
	case e.Kind == unstable.Table && !t.defined:
		t.defined = true
		return t, nil
	case e.Kind == unstable.Table || !isNew && t.array == nil:
		return nil, faultAt(at, "the table %q already began on line %d; join the two, or begin each item of a list with [[ ]]", key, t.value.at.Line)
	case isNew:
		t.array, t.value = t.value, nil
		t.array.kind = listValue
		t.depth++
	}
	t.value, t.tables, t.defined = &value{kind: mapValue, at: at}, nil, true
	t.array.put("", t.value)
	return t, nil
}

// assign adds a key and its value. A repeated key is left for expansion to report.
func (r *tomlReader) assign(t *tomlTable, e *unstable.Node) error {
	t, key, at, err := r.walk(t, e)
	if err != nil {
		return err
	}
	v, err := r.value(e.Value(), at, t.depth+1)
	if err == nil {
		t.value.entries = append(t.value.entries, entry{key, at.Line, v})
	}
	return err
}

// value converts n. An array has no position of its own, and takes the one given.
func (r *tomlReader) value(n *unstable.Node, at Source, depth int) (*value, error) {
	if n.Kind != unstable.Array {
		at = r.at(n)
	}
	switch {
	case n.Kind != unstable.Array && n.Kind != unstable.InlineTable:
		return tomlScalar(n.Kind, string(n.Data), at), nil
	case depth > maxDepth:
		return nil, tooDeep(at)
	case n.Kind == unstable.InlineTable:
		t := &tomlTable{value: &value{kind: mapValue, at: at}, depth: depth}
		for members := n.Children(); members.Next(); {
			if err := r.assign(t, members.Node()); err != nil {
				return nil, err
			}
		}
		return t.value, nil
	}
	list := &value{kind: listValue, at: at}
	for items := n.Children(); items.Next(); {
		v, err := r.value(items.Node(), at, depth+1)
		if err != nil {
			return nil, err
		}
		list.put("", v)
	}
	return list, nil
}

func tomlScalar(kind unstable.Kind, text string, at Source) *value {
	if kind != unstable.String && isLiteral(text) {
		return scalar(literalValue, text, at)
	}
	return scalar(textValue, text, at)
}
