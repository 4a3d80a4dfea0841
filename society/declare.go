package society

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Declare makes this node the home of a, in place of any agent of that name here.
// It is for an agent that the node is starting anyway, so the [Follower] is not
// told. A nil error means that it is stored; after any other nothing has changed.
func (st *Store) Declare(a Agent) error {
	_, _, err := st.write(context.Background(), Request{}, func(cur *state) (*plan, error) {
		doc, err := agentDocument(a)
		if err != nil {
			return nil, err
		}
		doc.placeAt("")
		b := builder{report: new(report)}
		agent := b.object(agentType, doc)
		if old := cur.tree.agent(a.Name); old != nil && old.typ.relay {
			return nil, classed(ErrExists, "the name is that of %s; remove that first", old.id())
		}
		p := &plan{tree: cur.tree, cause: "spawn " + a.Name, unchecked: true}
		// One that runs alike stays as it is written, variables and all.
		if old := cur.tree.find(agent.identity()); old == nil || !reflect.DeepEqual(viewAgent(old), viewAgent(agent)) {
			p.tree = cur.tree.with([]step{{old, agent}})
		}
		node := cur.tree.only(nodeType)
		checkObject(agent, node, st.society.in.labelsOf(node), st.society.in.catalog, b.report)
		checkSize(p.tree, b.report)
		return p, b.report.err()
	}, nil)
	if err != nil {
		return fmt.Errorf("declare agent %q: %w", a.Name, err)
	}
	return nil
}

// Remove ends the declaration of an agent that the node is stopping, which may be
// one member of a count, a queue, a route or a pipeline, and reports whether this
// node was its home. The [Follower] is not told. A nil error means that it is stored.
func (st *Store) Remove(name string) (bool, error) {
	result, _, err := st.write(context.Background(), Request{}, func(cur *state) (*plan, error) {
		p := &plan{tree: cur.tree, cause: "stop " + name}
		if old := cur.tree.agent(name); old != nil {
			p.tree = cur.tree.with([]step{{old: old}})
		}
		return p, nil
	}, nil)
	return len(result.Differences) > 0, err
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
		params, err := readJSON(a.Params, Source{Name: "params"}, maxDepth-5) // a file holds them five levels down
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
