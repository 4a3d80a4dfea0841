package society

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/suggest"
)

// builder turns a document into a tree, as the object types describe it. It
// carries on past faults, keeping whatever can still be checked.
type builder struct {
	report *report
	nodes  int
	agents int
	weight int
}

func (b *builder) object(t *objectType, v *value) *object {
	o := &object{typ: t, attrs: map[string]*value{}, at: v.at}
	given := map[string]int{}
	for _, e := range v.entries {
		key := strings.ToLower(e.key)
		a, child := t.attribute(key), t.childType(key)
		switch first, repeated := given[key]; {
		case repeated:
			b.report.add(e.source(), repeatedKey, e.key, first)
		case child != nil:
			given[key] = e.line
			o.children = append(o.children, b.children(child, e.value)...)
		case a != nil && !a.notFile:
			given[key] = e.line
			if kept := a.accept(e.value, b.report); kept != nil {
				o.attrs[key] = kept
			}
		case t.open:
			if o.attrs[settingsKey] == nil {
				o.attrs[settingsKey] = &value{kind: mapValue, expanded: true, at: v.at}
			}
			o.attrs[settingsKey].entries = append(o.attrs[settingsKey].entries, e)
		default:
			b.report.add(e.source(), "unknown key %.60q in %s; %s", e.key, t.name, keyHint(t, key))
			// A misspelt key explains the absence of the right one.
			if meant, ok := suggest.Closest(key, t.keys()); ok && o.attrs[meant] == nil {
				o.attrs[meant] = &value{broken: true, at: e.source()}
			}
		}
	}
	for _, a := range t.attributes {
		if a.required != "" && o.attrs[a.key] == nil {
			b.report.add(o.sourceOf(a.key), "the %s has no %s; add one, such as %[2]s: %s", t.name, a.key, a.required)
		}
	}
	o.name = o.text(t.namedBy)
	if t == nodeType {
		o.listsLinks = slices.ContainsFunc(v.entries, func(e entry) bool {
			return strings.EqualFold(e.key, linkType.key) && e.value.kind != nullValue
		})
	}
	return o
}

func keyHint(t *objectType, key string) string {
	if a := t.attribute(key); a != nil {
		return fmt.Sprintf("give it with %s or %s", a.flag, a.variable)
	}
	if _, near := suggest.Closest(key, t.keys()); !near {
		if a := societyType.attribute(key); a != nil && !a.notFile || key == ruleType.key {
			return "move it to the top level"
		}
		for _, child := range t.children {
			if !child.open && child != ruleType && child != keyStoreType && child != trustStoreType && slices.Contains(child.keys(), key) {
				return "move it under " + child.key
			}
		}
	}
	return suggest.Hint(key, t.keys())
}

// children builds what a parent holds under t's key.
func (b *builder) children(t *objectType, v *value) []*object {
	items := v.entries
	switch {
	case v.kind == nullValue:
		return nil
	case t.single:
		items = []entry{{value: v}}
	case v.kind != listValue:
		b.report.refuse(v, "%s holds %s; write a list, with - before each %s in YAML or [[ ]] in TOML", t.key, v.describe(), t.name)
		return nil
	}
	var objects []*object
	for _, item := range items {
		if item.value.kind != mapValue {
			b.report.refuse(item.value, "%s holds %s; write a map with keys such as %s", t.key, item.value.describe(), t.attributes[0].key)
			continue
		}
		switch o := b.object(t, item.value); t {
		case agentType:
			objects = append(objects, b.members(o)...)
		case nodeType:
			if b.nodes++; b.nodes > maxNodes {
				b.report.add(o.at, "the file has more than %d nodes; start the others with --join", maxNodes)
				return objects
			}
			fallthrough
		default:
			objects = append(objects, o)
		}
	}
	return objects
}

// members expands an agent's count.
func (b *builder) members(agent *object) []*object {
	if b.agents > maxAgents || b.weight > maxWeight {
		return nil // reported when it came about
	}
	count, err := parseCount(agent.text("count"))
	counted := err == nil && agent.name != ""
	if !counted {
		count = 1
	}
	delete(agent.attrs, "count")
	b.agents += count
	b.weight += count * (len(agent.name) + weight(agent.attrs["params"]) + weight(agent.attrs["requires"]))
	switch {
	case b.agents > maxAgents:
		b.report.add(agent.at, "the file declares more than %d agents; spawn the others at run time", maxAgents)
		return nil
	case b.weight > maxWeight:
		b.report.add(agent.at, tooHeavyMessage, maxWeight>>20)
		return nil
	case !counted:
		return []*object{agent}
	}
	members := make([]*object, count)
	for i := range members {
		members[i] = &object{typ: agentType, name: agent.name + "-" + strconv.Itoa(i), attrs: agent.attrs, at: agent.at}
	}
	if count > 0 {
		if err := names.CheckAgent(members[count-1].name); err != nil {
			b.report.refuse(agent.attrs["name"], "name: %v; leave room for the number that count adds", err)
		}
	}
	return members
}
