package society

import (
	"iter"
	"strings"

	"github.com/rove-agents/rove/internal/relaying"
)

// Relays tells a [Catalog] how queues, routes and pipelines are checked. Only package
// node makes one. With the zero value, a file may declare none of them.
type Relays relaying.Table

// relay returns how objects of a type are checked. It has no Settings if the program lacks the type.
func (c Catalog) relay(t *objectType) relaying.Relay {
	return relaying.Find(relaying.Table(c.Relays), t.id.Kind())
}

const (
	// builtinKinds begins the kinds that every node has, and no file may name.
	builtinKinds = "rove/"
	// maxRelaySpec leaves room below the limit on an agent's parameters, which every node holds.
	maxRelaySpec = 128 << 10
	maxRelays    = 10_000

	tooManyRelays = "the node has more than %d queues, routes and pipelines; declare fewer"
)

// Kind returns the kind of agent that a queue, a route or a pipeline is, and "" for other types.
func (t Type) Kind() string {
	switch t {
	case TypeQueue:
		return relaying.Queue
	case TypeRoute:
		return relaying.Route
	case TypePipeline:
		return relaying.Pipeline
	}
	return ""
}

var (
	queueType = relayType(TypeQueue, "jobs", "The queues whose home is this node.", attribute{
		key: "durable", form: switchForm, implied: "false", fixed: true,
		help: "Whether its messages are kept in the database. It then always restarts.",
	})
	routeType    = relayType(TypeRoute, "orders", "The routes whose home is this node.")
	pipelineType = relayType(TypePipeline, "words", "The pipelines whose home is this node.")
	relayTypes   = []*objectType{queueType, routeType, pipelineType}
)

// relayType describes the keys that all three have. The more are among their settings too.
func relayType(id Type, example, help string, more ...attribute) *objectType {
	name := *agentType.attribute("name")
	name.required, name.help = example, "Its address. No agent, queue, route or pipeline of the society may have the same."
	restart := *agentType.attribute("restart")
	restart.help = "Whether another node starts it afresh when its node fails."
	return &objectType{
		id: id, name: string(id), key: string(id) + "s", namedBy: "name", open: true, relay: true, help: help,
		attributes: append([]attribute{name, restart, *agentType.attribute("requires")}, more...),
	}
}

// isAgent reports whether objects of the type declare agents, and so share one space of names.
func (t *objectType) isAgent() bool { return t == agentType || t.relay }

// isPlugin reports whether the type is that of links or of aspects.
func (t *objectType) isPlugin() bool { return t == linkType || t == aspectType }

// agents yields o's children that declare agents.
func (o *object) agents() iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for _, c := range o.children {
			if c.typ.isAgent() && !yield(c) {
				return
			}
		}
	}
}

func (p part) agents() iter.Seq[*object] { return (&object{children: p}).agents() }

// agent returns whatever declares the agent of that name, or nil.
func (p part) agent(name string) *object {
	for o := range p.agents() {
		if o.name == name {
			return o
		}
	}
	return nil
}

// relaySettings returns all that a relay was given for its Spec.
func relaySettings(o *object) *value {
	settings := &value{kind: mapValue, at: o.at}
	if v := o.attrs["durable"]; v != nil && !v.broken {
		settings.put("durable", exportAttribute(o, o.typ.attribute("durable")))
	}
	if rest := o.attrs[settingsKey]; rest != nil {
		settings.entries = append(settings.entries, rest.entries...)
	}
	return settings
}

func viewRelay(o *object) Agent {
	spec := string(relaySettings(o).appendJSON(nil, asResolved))
	return Agent{
		Name: o.name, Kind: o.typ.id.Kind(), Params: append(appendString([]byte(`{"Spec":`), spec), '}'),
		Restart: o.isOn("restart") || o.isOn("durable"), Requires: textsOf(o.attrs["requires"]),
	}
}

func relayOfKind(kind string) *objectType {
	for _, t := range relayTypes {
		if t.id.Kind() == kind {
			return t
		}
	}
	return nil
}

// checkRelay applies the rules that concern a relay alone.
func checkRelay(o *object, catalog Catalog, r *report) {
	known := catalog.relay(o.typ)
	if known.Settings == nil {
		r.add(o.at, "the program has no %s; remove this one", o.typ.key)
		return
	}
	if v := o.attrs["restart"]; v != nil && !o.isOn("restart") && o.isOn("durable") {
		r.refuse(v, "a durable queue always restarts, with its messages; remove restart")
	}
	if size := len(viewRelay(o).Params); size > maxRelaySpec {
		r.add(o.at, "the settings of %s %.60q take %d KiB, and the limit is %d; declare less", o.typ.name, o.name, size>>10, maxRelaySpec>>10)
		return
	}
	checkSettings(o, relaySettings(o), known.Settings, r)
}

// checkOwnKind refuses a built-in kind, and reports whether this is another.
func checkOwnKind(kind *value, r *report) bool {
	switch t := relayOfKind(kind.text); {
	case t != nil:
		r.refuse(kind, "kind %q is built in; declare a %s under a node's %s, or with the command config add %[2]s", kind.text, t.name, t.key)
	case strings.HasPrefix(kind.text, builtinKinds):
		r.refuse(kind, "kinds that begin with %s are built in; use one of the program's, or declare a queue, a route or a pipeline", builtinKinds)
	default:
		return true
	}
	return false
}
