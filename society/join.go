package society

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// JoinExports makes one file of several nodes' exports, in their order. What is
// society-wide comes from the first that has it, and a node with other limits gets
// them as its own. The notes say where else they disagree, and what was masked.
func JoinExports(exports [][]byte, format Format) (file []byte, notes []string, err error) {
	if format != YAML && format != JSON {
		return nil, nil, fmt.Errorf("unknown format %.60q; use yaml or json", format)
	}
	if len(exports) == 0 {
		return nil, nil, errors.New("there are no nodes to export")
	}
	j := joiner{shared: map[string]*value{}, from: map[string]string{}, nodes: &value{kind: listValue}, homes: map[string]string{}}
	docs := make([]*value, len(exports))
	for i, export := range exports {
		if docs[i], err = readJSON(export, Source{Name: fmt.Sprint("export ", i+1)}, maxDepth); err != nil {
			return nil, nil, err
		}
		if len(docs[i].member(nodeType.key).entries) != 1 {
			return nil, nil, fmt.Errorf("export %d is not that of one node", i+1)
		}
		j.share(docs[i])
	}
	for _, doc := range docs {
		j.addNode(doc)
	}
	file, err = render(j.document(), format)
	return file, j.notes, err
}

type joiner struct {
	shared map[string]*value // the top level's keys
	from   map[string]string // the node that gave each
	nodes  *value
	homes  map[string]string
	notes  []string
}

func exportedNode(doc *value) (node *value, name string) {
	node = doc.member(nodeType.key).entries[0].value
	return node, node.member("name").text
}

func (j *joiner) share(doc *value) {
	_, name := exportedNode(doc)
	for _, e := range doc.entries {
		switch first := j.shared[e.key]; {
		case e.key == nodeType.key:
		case first == nil:
			j.shared[e.key], j.from[e.key] = e.value, name
		case e.key != limitsType.key && !sameWriting(first, e.value):
			j.notes = append(j.notes, fmt.Sprintf("nodes %s and %s differ in %s; the file has that of %[1]s", j.from[e.key], name, e.key))
		}
	}
}

func (j *joiner) addNode(doc *value) {
	node, name := exportedNode(doc)
	own, above, shared := node.member(limitsType.key), doc.member(limitsType.key).members(), j.shared[limitsType.key].members()
	for _, a := range limitAttributes {
		if v := above[a.key]; own.members()[a.key] == nil && !sameWriting(v, shared[a.key]) {
			if v == nil && a.fallback == "" {
				j.notes = append(j.notes, fmt.Sprintf("node %s has the default for limits.%s; the file has that of node %s", name, a.key, j.from[limitsType.key]))
				continue
			}
			v = cmp.Or(v, verbatim(a.fallback, Source{}))
			if own.kind == nullValue {
				own.kind = mapValue
				node.put(limitsType.key, own)
			}
			own.put(a.key, v)
		}
	}
	for _, t := range append([]*objectType{agentType}, relayTypes...) {
		for _, e := range node.member(t.key).entries {
			j.addAgents(name, e.value)
		}
	}
	j.nodes.put("", node)
}

// addAgents notes the first member of a count that another node declares too.
func (j *joiner) addAgents(node string, agent *value) {
	stem, noted := agent.member("name").text, false
	count, err := parseCount(agent.member("count").text)
	for i := range max(count, 1) {
		name := stem
		if err == nil {
			name += "-" + strconv.Itoa(i)
		}
		if home, taken := j.homes[name]; taken && !noted {
			j.notes, noted = append(j.notes, fmt.Sprintf("nodes %s and %s both declare %s; remove one", home, node, name)), true
		}
		j.homes[name] = node
	}
}

func (j *joiner) document() *value {
	j.shared[nodeType.key] = j.nodes
	doc := &value{kind: mapValue}
	for _, key := range societyType.keys() {
		v := j.shared[key]
		if v == nil {
			continue
		}
		doc.put(key, v)
		if a := societyType.attribute(key); a != nil && a.hide != nil && strings.Contains(v.text, mask) {
			j.notes = append(j.notes, fmt.Sprintf("%s is masked; set %s when you start the file", key, a.variable))
		}
	}
	return doc
}
