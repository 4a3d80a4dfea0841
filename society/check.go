package society

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/suggest"
)

// check applies the rules that span objects or need the catalogue.
func check(root *object, catalog Catalog, r *report) {
	checkAddresses(root, r)
	checkTransport(root, catalog, r)
	checkRules(root, catalog, r)
	nodes, agents := nameBook{}, nameBook{}
	for node := range root.each(nodeType) {
		nodes.enter(node, r)
		checkFittings(node, catalog, r)
		checkReferences(node.children, r)
		labels := textsOf(node.attrs["labels"])
		var group map[string]*value // the attributes that the members of one count share
		var clashed bool
		for agent := range node.each(agentType) {
			if !maps.Equal(agent.attrs, group) || agent.name == agent.text("name") {
				group, clashed = agent.attrs, false
				checkAgent(agent, catalog, r)
				checkHome(agent, node, labels, r)
			}
			clashed = clashed || !agents.enter(agent, r)
		}
		for o := range node.agents() {
			if o.typ.relay {
				checkObject(o, node, labels, catalog, r)
				agents.enter(o, r)
			}
		}
	}
	checkWiring(root, catalog, r)
}

// nameBook remembers where each name was first used.
type nameBook map[string]*object

// enter reports whether o's name was free.
func (b nameBook) enter(o *object, r *report) bool {
	first, taken := b[o.name]
	switch {
	case o.name == "":
	case !taken:
		b[o.name] = o
	case o.typ.isPlugin() || o.typ == endpointType:
		r.add(o.at, "the node already has the %s %q, on line %d; keep one", o.typ.name, o.name, first.at.Line)
	case o.typ != first.typ:
		r.add(o.at, "the name %q is that of both this %s and the %s on line %d; rename one of them", o.name, o.typ.name, first.typ.name, first.at.Line)
	default:
		r.add(o.at, "the %s name %q is already used on line %d; rename one of them", o.typ.name, o.name, first.at.Line)
	}
	return !taken
}

// checkFittings checks the children whose names need be unique only on their node.
func checkFittings(node *object, catalog Catalog, r *report) {
	for _, t := range nodeType.children {
		if t.isAgent() {
			continue
		}
		used := nameBook{}
		for o := range node.each(t) {
			if used.enter(o, r); t.open {
				checkObject(o, node, nil, catalog, r)
			}
		}
	}
}

// checkPlugin checks a link or an aspect. The links that a node has by default
// need not be in the catalogue.
func checkPlugin(o *object, catalog Catalog, r *report) {
	known := catalog.plugins(o.typ)
	switch settings, ok := known[o.name]; {
	case ok:
		markSecrets(o.attrs[settingsKey], settings, r)
		checkSettings(o, pluginSettings(o), settings, r)
	case o.attrs["type"] != nil || o.name != tcpLink && o.name != "":
		r.refuse(cmp.Or(o.attrs["type"], &value{at: o.at}), "unknown %s type %.60q; %s", o.typ.name, o.name, suggest.Hint(o.name, slices.Collect(maps.Keys(known))))
	}
}

// checkAgent checks an agent, or an on-demand rule.
func checkAgent(agent *object, catalog Catalog, r *report) {
	durable := agent.isOn("durable")
	if durable && agent.isOn("restart") {
		r.add(agent.attrs["restart"].at, "an agent cannot be both durable and restart: a durable one already resumes on another node, with its state; remove restart")
	}
	kind := agent.attrs["kind"]
	if kind == nil || !checkOwnKind(kind, r) {
		return
	}
	t, ok := catalog.Kinds[kind.text]
	if !ok {
		r.refuse(kind, "unknown kind %.60q; %s", kind.text, suggest.Hint(kind.text, slices.Collect(maps.Keys(catalog.Kinds))))
		return
	}
	if cause := catalog.Unsaved[kind.text]; durable && cause != nil {
		r.add(agent.attrs["durable"].at, "kind %q cannot be durable, since its state cannot be saved: %v", kind.text, cause)
	}
	if v := agent.attrs["params"]; v != nil {
		checkFields(v, t, fmt.Sprintf("kind %q", kind.text), "parameter", r)
	}
}

// checkHome makes sure that node, which has these labels, may host agent.
func checkHome(agent, node *object, labels map[string]string, r *report) {
	requires := agent.attrs["requires"]
	if own := node.attrs["labels"]; requires == nil || own != nil && own.broken {
		return
	}
	for _, e := range requires.entries {
		if have, ok := labels[e.key]; !ok || have != e.value.text {
			r.add(e.source(), "the %s requires the label %s=%s, which its node %q lacks; add it to the node's labels, or declare the %[1]s on another node",
				agent.typ.name, e.key, e.value.text, node.name)
		}
	}
}

// checkFields tries the map v on a fresh t, and traces each fault to its line.
func checkFields(v *value, t reflect.Type, owner, noun string, r *report) {
	if len(v.entries) == 0 {
		return
	}
	if t == nil {
		for _, e := range v.entries {
			r.add(e.source(), "%s takes no %ss; remove %.60q", owner, noun, e.key)
		}
		return
	}
	faults, _ := errors.AsType[params.Faults](params.Apply(v.appendJSON(nil, asResolved), reflect.New(t).Interface()))
	paths := index{}
	for _, f := range faults {
		if culprit, at := paths.follow(v, f.Path); !culprit.broken {
			if culprit.holdsSecret() && !strings.HasPrefix(f.Message, "no such field") { // the others quote the value
				f.Message = "its value is not valid here, and is not shown because it is secret"
			}
			r.add(at, "%s %.80q of %s: %s", noun, strings.Join(f.Path, "."), owner, f.Message)
		}
	}
}
