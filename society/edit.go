package society

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// Limits on the body of an [Edit].
const (
	maxBodyBytes  = 1 << 20
	maxBodyWeight = 32 << 20
)

// Edit makes one edit. A nil error means that it is stored, and that the node has followed.
func (st *Store) Edit(ctx context.Context, e Edit) (Result, error) {
	t, err := typeNamed(e.Type)
	if err != nil {
		return Result{}, err
	}
	ed := editor{Edit: e, st: st, typ: t}
	if err := ed.read(); err != nil {
		return Result{}, err
	}
	return st.transact(ctx, e.Request, ed.plan)
}

// editor works out what one Edit does.
type editor struct {
	Edit
	st      *Store
	typ     *objectType
	body    *value
	counted bool
}

func inEdit(path string) Source { return Source{Layer: FromEdit, Name: path} }

// read checks all that does not depend on the tree, and settles the name and the count.
func (ed *editor) read() (err error) {
	t := ed.typ
	switch {
	case !slices.Contains([]Op{Add, Replace, Patch, Remove}, ed.Op):
		return faultAt(inEdit(""), "unknown operation %.60q; use add, replace, patch or remove", ed.Op)
	case t == societyType:
		return faultAt(inEdit(""), "the society's own keys, such as its name and secret, cannot change while a node runs; change them in its file, and start it again")
	case ed.Op == Remove && t == nodeType:
		return faultAt(inEdit(""), "a node cannot be removed from its own tree; drain it")
	case ed.Op == Remove && t == linkType && ed.Name == loopbackLink:
		return faultAt(inEdit(""), "the loopback link cannot be removed: it carries the messages within the node")
	case ed.Count != 0 && t != agentType, ed.Count < 0, ed.Count > maxAgents:
		return faultAt(inEdit("count"), "count is for agents, and from 1 to %d", maxAgents)
	case t == nodeType:
		ed.Name = cmp.Or(ed.Name, ed.st.society.self)
	}
	if ed.counted = ed.Count > 0; ed.Op == Remove {
		return nil
	}
	if ed.body, err = readBody(ed.Body); err != nil {
		return err
	}
	for _, child := range t.children {
		if ed.body.take(child.key) != nil {
			return faultAt(inEdit(child.key), "%s are objects of their own; edit them one by one, or apply a file", child.key)
		}
	}
	return ed.readIdentity()
}

func readBody(data []byte) (body *value, err error) {
	if len(data) > maxBodyBytes {
		return nil, faultAt(inEdit(""), "the edit is larger than %d MiB; apply a file", maxBodyBytes>>20)
	}
	file := Source{Layer: FromFile, Name: "body.yaml"}
	if json.Valid(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		file.Name = "body.json"
	}
	switch body, err = read(data, file); {
	case err != nil:
		return nil, err
	case body.kind == nullValue:
		return &value{kind: mapValue}, nil
	case body.kind != mapValue:
		return nil, faultAt(inEdit(""), "the body holds %s; write a map of attributes", body.describe())
	}
	// This bounds what aliases come to, before anything copies them, and finds repeated keys.
	r := new(report)
	x := expander{report: r, asWritten: true}
	err = x.walk(body, maxDepth-4) // a file holds it four levels down
	if x.weight > maxBodyWeight {
		return nil, faultAt(inEdit(""), "aliases expand the edit beyond %d MiB; repeat less", maxBodyWeight>>20)
	}
	r.include(err)
	return body, r.err()
}

// readIdentity takes the name and the count out of the body.
func (ed *editor) readIdentity() error {
	r := new(report)
	given := func(key string) *value {
		a := ed.typ.attribute(key)
		if a == nil {
			return nil
		}
		v := ed.body.take(key)
		if v == nil {
			return nil
		}
		v = v.unexpanded()
		v.placeAt(key)
		x := ed.st.expander(ed.st.current.Load().tree, r)
		r.include(x.walk(v, maxDepth))
		return a.accept(v, r)
	}
	key := ed.typ.namedBy
	if v := given(key); v != nil && ed.Name != "" && v.text != ed.Name {
		r.refuse(v, "%s is %.60q, but the edit is of %.60q; an object cannot be renamed, so add the one and remove the other", key, v.written, ed.Name)
	} else if v != nil {
		ed.Name = v.text
	}
	if v := given("count"); v != nil && !v.broken {
		count, _ := parseCount(v.text)
		if count == 0 || count != ed.Count && (ed.counted || ed.Op == Patch) {
			r.add(v.at, "count is %d; the members of a count are agents of their own, so add or remove them", count)
		}
		ed.Count, ed.counted = count, true
	}
	if a := ed.typ.attribute(key); a != nil && ed.Name == "" && len(r.faults) == 0 {
		r.add(inEdit(key), "the %s has no %s; add one, such as %[2]s: %s", ed.typ.name, key, a.required)
	}
	return r.err()
}

func (ed *editor) plan(cur *state) (*plan, error) {
	what := identity{ed.typ, ed.Name}.String()
	ids, find := []identity{{ed.typ, ed.Name}}, cur.tree.find
	if ed.counted {
		if ed.Op == Add && ed.Count+len(cur.tree.names(agentType)) > maxAgents { // before making them all
			return nil, faultAt(inEdit("count"), tooManyAgents, maxAgents)
		}
		ids, what = make([]identity, ed.Count), fmt.Sprintf("%s-0 to -%d", what, ed.Count-1)
		for i := range ids {
			ids[i] = identity{agentType, ed.Name + "-" + strconv.Itoa(i)}
		}
		index := cur.tree.index()
		find = func(id identity) *object { return index[id] }
	}
	steps := make([]step, len(ids))
	for i, id := range ids {
		steps[i].old = find(id)
		if err := ed.checkPresence(cur, id, steps[i].old); err != nil {
			return nil, err
		}
	}
	p := &plan{cause: string(ed.Op) + " " + what}
	if ed.Op == Remove && steps[0].old == nil { // an endpoint that runs as the program says already
		p.tree = cur.tree
		return p, nil
	}
	if err := ed.fill(cur, ids, steps); err != nil {
		return nil, err
	}
	if p.tree = cur.tree.with(steps); !ed.counted && ed.Op != Remove {
		p.subject = steps[0].next
	}
	p.result.Created = slices.ContainsFunc(steps, func(s step) bool { return s.old == nil })
	return p, nil
}

func (ed *editor) checkPresence(cur *state, id identity, old *object) error {
	switch {
	case old == nil && (ed.Op == Patch || ed.Op == Remove || ed.typ.permanent()) && !ed.st.society.in.catalog.serves(id):
		return ed.st.missing(cur, id)
	case old != nil && ed.Op == Add:
		return classed(ErrExists, "%s exists already; replace or patch it", id)
	case ed.counted || ed.Op == Add || ed.typ == nodeType:
		return checkVersion(ed.Request, "the node", cur.version)
	case old == nil && ed.IfVersion != 0:
		return classed(ErrStale, "%.80s is gone; read it again", id)
	case old == nil:
		return nil
	}
	return checkVersion(ed.Request, id.String(), old.version)
}
