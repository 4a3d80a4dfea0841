package society

import (
	"maps"
	"slices"
	"strings"
)

// verify checks what a revision touches. The rest may be of an earlier build, and must not stand in its way.
func (st *Store) verify(old, next part, rev *revision, whole bool) error {
	in, r := st.society.in, new(report)
	node := next.only(nodeType)
	labels := in.labelsOf(node)
	if was := in.labelsOf(old.only(nodeType)); !maps.Equal(was, labels) {
		if err := checkLabels(next, was, labels); err != nil {
			return err
		}
	}
	if err := checkRemovals(next, rev.steps); err != nil {
		return err
	}
	var group map[string]*value // the attributes that the members of one count share
	for _, s := range rev.steps {
		st.checkLive(s, whole, r)
		if o := s.next; o != nil && (o.typ != agentType || group == nil || !maps.Equal(o.attrs, group)) {
			group = o.attrs
			checkObject(o, node, labels, in.catalog, r)
		}
	}
	checkNames(next, rev.steps, r)
	checkReferences(next, r)
	checkSize(next, r)
	if slices.ContainsFunc(rev.steps, func(s step) bool { return s.object().typ == nodeType || s.object().typ == linkType }) {
		checkAddresses(st.resolve(next, r), r)
	}
	if len(r.faults) == 0 && slices.ContainsFunc(rev.steps, func(s step) bool { return s.object().typ == nodeType || s.object().typ.isPlugin() }) {
		checkTransport(st.running(next), in.catalog, r)
		checkTransport(st.resolve(next, r), in.catalog, r) // so that the next start is not refused
	}
	return r.err()
}

func checkObject(o, node *object, labels map[string]string, catalog Catalog, r *report) {
	switch {
	case o.typ.relay:
		checkRelay(o, catalog, r)
		checkHome(o, node, labels, r)
	case o.typ == endpointType:
		checkEndpoint(o, catalog, r)
	case o.typ.open:
		checkPlugin(o, catalog, r)
	case o.typ == ruleType:
		checkRule(o, catalog, r)
	case o.typ == agentType:
		checkAgent(o, catalog, r)
		checkHome(o, node, labels, r)
	}
}

const durableIsFixed = "durable of %s cannot change while it is declared, since that would cost it its state; remove the %s, and add it again"

// checkNames refuses steps that give one name to objects of two types.
func checkNames(tree part, steps []step, r *report) {
	added := map[string]*object{}
	for _, s := range steps {
		if s.old == nil && s.next.typ.isAgent() {
			added[s.next.name] = s.next
		}
	}
	if len(added) == 0 {
		return
	}
	for o := range tree.agents() {
		if other := added[o.name]; other != nil && other.typ != o.typ {
			r.add(other.sourceOf("name"), "the name of %s is already that of %s; choose another, or remove that first", other.id(), o.id())
		}
	}
}

// checkLive refuses a step that would only seem to be made. A whole file may
// change more, since its result says what has no effect yet.
func (st *Store) checkLive(s step, whole bool, r *report) {
	o := s.object()
	if o.typ.isAgent() {
		// Even a file cannot leave this for later: the agent would run on, stored as what it is not.
		if s.old != nil && s.next != nil && s.old.isOn("durable") != s.next.isOn("durable") {
			r.add(o.sourceOf("durable"), durableIsFixed, o.id(), o.typ.name)
		}
		return
	}
	if whole {
		return
	}
	for _, d := range s.differences() {
		switch d = st.annotate(o, d); {
		case d.OverriddenBy != "":
			r.add(inEdit(d.Attribute), "%s is set by %s, which overrides any edit; start the node without that", strings.TrimPrefix(d.Attribute+" of "+d.Object, " of "), d.OverriddenBy)
		case d.NextStart:
			r.add(inEdit(d.Attribute), "%s of %s cannot change while the node runs; change it in a society file, and start the node again", d.Attribute, d.Object)
		}
	}
}

// sourceOf returns where an attribute was given, or should have been.
func (o *object) sourceOf(key string) Source {
	if o.at.Layer == FromEdit {
		return inEdit(key)
	}
	if v := o.attrs[key]; v != nil {
		return v.at
	}
	return o.at
}

const tooManyAgents = "the node would declare more than %d agents; use an on-demand rule"

// checkSize keeps a tree within the limits on a file.
func checkSize(tree part, r *report) {
	agents, rules, relays, total := 0, 0, 0, 0
	for _, o := range tree {
		switch o.typ {
		case agentType:
			agents++
		case ruleType:
			rules++
		case queueType, routeType, pipelineType:
			relays++
			total += weight(o.attrs[settingsKey])
		}
		total += len(o.name) + weight(o.attrs["params"]) + weight(o.attrs["requires"])
	}
	switch {
	case agents > maxAgents:
		r.add(inEdit(""), tooManyAgents, maxAgents)
	case rules > maxRules:
		r.add(inEdit(""), tooManyRules, maxRules)
	case relays > maxRelays:
		r.add(inEdit(""), tooManyRelays, maxRelays)
	case total > maxWeight:
		r.add(inEdit(""), "the node's names, params and requires would take more than %d MiB; declare less", maxWeight>>20)
	}
}

// explain returns a revision's differences, with what keeps any from taking effect.
func (st *Store) explain(rev *revision) []Difference {
	var all []Difference
	for _, s := range rev.steps {
		for _, d := range s.differences() {
			all = append(all, st.annotate(s.object(), d))
		}
	}
	return append(all, rev.reordering()...)
}

func (st *Store) annotate(o *object, d Difference) Difference {
	if o.typ.isAgent() {
		return d
	}
	if v := st.society.in.override(o, d.Attribute); v != nil {
		d.OverriddenBy = v.at.Name
	} else if a := o.typ.attribute(d.Attribute); a != nil && a.fixed {
		d.NextStart = true
	}
	return d
}

// override returns what a flag, a variable or the program puts in place of an
// attribute of the running node, or of the whole object if the path is empty.
func (in inputs) override(o *object, path string) *value {
	if o.typ == ruleType {
		if rule := in.rules.find(o.identity()); rule != nil {
			return verbatim(rule.name, Source{Layer: FromFlag, Name: "the program"})
		}
		return nil
	}
	if label, ok := strings.CutPrefix(path, "labels."); ok && o.typ == nodeType {
		for _, e := range slices.Backward(in.labels) {
			if e.key == label {
				return e.value
			}
		}
	}
	if o.typ == nodeType && slices.Contains(sharedKeys, path) {
		return in.given(societyType.attribute(path))
	}
	if a := o.typ.attribute(path); a != nil && a.key != o.typ.namedBy && (o.typ != linkType || o.name == in.link) {
		return in.given(a)
	}
	return nil
}

func (in inputs) labelsOf(node *object) map[string]string {
	return textsOf(withLabels(node.attrs["labels"], in.labels))
}
