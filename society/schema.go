package society

import (
	"slices"

	"github.com/rove-agents/rove/internal/names"
)

// objectType describes one type of object in the tree. Reading, checking,
// layering, editing, storing, the reference page and the JSON Schema all work
// from this description.
type objectType struct {
	id         Type
	name       string // in messages
	key        string // under which its parent holds it in a file
	single     bool   // the parent holds one, not a list
	namedBy    string // the attribute that tells it from its siblings
	open       bool   // keys that are not attributes are its settings
	relay      bool   // it is a queue, a route or a pipeline
	help       string
	attributes []attribute
	children   []*objectType
}

type attribute struct {
	key string
	form
	refers   *objectType // it holds the id of such an object on the same node
	literal  bool        // the word null is text here, not absence
	required string      // an example value, if it must be given
	fallback string
	implied  string                   // a default that is left to whoever reads it
	hide     func(text string) string // returns the text without its secrets
	fixed    bool                     // it cannot change while the node runs
	notFile  bool                     // only variables and flags set it
	variable string
	flag     string
	help     string
}

const (
	loopbackLink = "loopback"
	tcpLink      = "tcp"
	tlsLink      = "tls"
	// settingsKey holds the keys of an open object that are not attributes.
	settingsKey = "settings"
	// soleNode names a file's only node when nothing else does.
	soleNode = "main"
	mask     = "********"
)

var societyType = &objectType{
	id: TypeSociety, name: "society", single: true,
	children: []*objectType{societyLimitsType, ruleType, nodeType},
	attributes: []attribute{
		{key: "society", form: nameForm(names.CheckNode, names.MaxNode), literal: true, fixed: true, variable: "ROVE_SOCIETY", flag: "--society",
			help: "The society's name. A file needs one."},
		{key: "secret", form: secretForm, hide: func(string) string { return mask }, fixed: true, variable: "ROVE_SECRET",
			help: "The key for gossip, links and the admin API. Write `${ROVE_SECRET}`, or leave it out and set that variable. Of [several](#the-secret) the first is used, and all are accepted."},
		{key: "insecure", form: switchForm, implied: "false", fixed: true, variable: "ROVE_INSECURE", flag: "--insecure",
			help: "Whether nodes may [listen beyond loopback](#listening-beyond-loopback) with no secret."},
		{key: "mts", form: mtsForm, implied: fullMTS, fixed: true, variable: "ROVE_MTS", flag: "--mts",
			help: "`singlenode` runs [one node alone](#a-single-node), with no gossip and no link sockets."},
		{key: "database", form: databaseForm, hide: hidePasswords, fixed: true, variable: "ROVE_DATABASE", flag: "--database",
			help: "A PostgreSQL database, in place of SQLite in the data folder."},
		{key: "store", form: oneOf(fileStore, sqlStore, memoryStore), implied: fileStore, fixed: true, variable: "ROVE_STORE", flag: "--store",
			help: "Where each node keeps its configuration and the edits to it."},
		{key: "data", form: textForm, fallback: ".rove", notFile: true, fixed: true, variable: "ROVE_DATA", flag: "--data"},
	},
}

var limitAttributes = []attribute{
	{key: "message", form: messageSizeForm, fallback: "64MiB", variable: "ROVE_LIMITS_MESSAGE", help: "The largest message, or state of one agent."},
	{key: "channel", form: sizeForm, fallback: "32MiB", variable: "ROVE_LIMITS_CHANNEL", help: "The backlog from one sender to one receiver."},
	{key: "node", form: sizeForm, fallback: "48MiB", variable: "ROVE_LIMITS_NODE", help: "The backlog of all of a node's senders."},
	{key: "grace", form: durationForm, fallback: "5s", variable: "ROVE_LIMITS_GRACE", help: "How long a message waits for an unknown name."},
	{key: "move", form: durationForm, fallback: "30s", variable: "ROVE_LIMITS_MOVE", help: "How long one move may take."},
	{key: "drain", form: durationForm, fallback: "1m", variable: "ROVE_LIMITS_DRAIN", help: "How long a drain may take."},
	{key: "blocking", form: laneForm, variable: "ROVE_LIMITS_BLOCKING", help: "How many stages that may block run at once. By default 64."},
	{key: "compute", form: laneForm, variable: "ROVE_LIMITS_COMPUTE", help: "How many stages that keep a core busy run at once. By default one for each core but one, and at least one."},
}

var societyLimitsType = &objectType{
	id: TypeSocietyLimits, name: "limits", key: "limits", single: true, attributes: limitAttributes,
	help: "Limits for every node.",
}

var limitsType = &objectType{
	id: TypeLimits, name: "limits", key: "limits", single: true, attributes: limitAttributes,
	help: "Overrides the society's limits, key by key.",
}

var nodeType = &objectType{
	id: TypeNode, name: "node", key: "nodes", namedBy: "name",
	help:     "The nodes. A file needs one, unless `--name` is given.",
	children: []*objectType{limitsType, keyStoreType, trustStoreType, linkType, aspectType, agentType, queueType, routeType, pipelineType, endpointType},
	attributes: []attribute{
		{key: "name", form: nameForm(names.CheckNode, names.MaxNode), literal: true, fixed: true, variable: "ROVE_NAME", flag: "--name",
			help: "A file's only node may go without, and is then `main`."},
		{key: "gossip", form: addressForm, fixed: true, variable: "ROVE_GOSSIP", flag: "--gossip",
			help: "Where it listens for gossip. By default the node chooses."},
		{key: "advertise", form: advertisedForm, fixed: true, variable: "ROVE_ADVERTISE", flag: "--advertise",
			help: "The gossip address that peers dial, if that is not `gossip`."},
		{key: "admin", form: addressForm, fixed: true, variable: "ROVE_ADMIN", flag: "--admin",
			help: "Where it serves the admin API. By default the node chooses."},
		{key: "join", form: seedsForm, fixed: true, variable: "ROVE_JOIN", flag: "--join",
			help: "Extra seeds: a list, or one text with commas."},
		{key: "insecure", form: switchForm, fixed: true, help: "Overrides the society's."},
		{key: "mts", form: mtsForm, fixed: true, help: "Overrides the society's."},
		{key: "labels", form: labelsForm, help: "Your own keys and values, for agents to require."},
	},
}

var linkType = &objectType{
	id: TypeLink, name: "link", key: "links", namedBy: "type", open: true,
	help: "A list replaces the default: `tls` with a secret, and otherwise `tcp`. `loopback` is always present.",
	attributes: []attribute{
		{key: "type", form: textForm, literal: true, required: tcpLink, fixed: true, help: "A type of link that the program has."},
		{key: "listen", form: addressForm, variable: "ROVE_LISTEN", flag: "--listen", help: "Where it listens. By default the node chooses."},
		{key: "advertise", form: advertisedForm, variable: "ROVE_LINK_ADVERTISE", flag: "--link-advertise",
			help: "The address that peers dial, if that is not `listen`."},
		keyStoreReference,
		trustStoreReference,
	},
}

var aspectType = &objectType{
	id: TypeAspect, name: "aspect", key: "aspects", namedBy: "type", open: true,
	help: "Wrappers around the message transport, in the order of loading.",
	attributes: []attribute{
		{key: "type", form: textForm, literal: true, required: "statistics", fixed: true, help: "A type of aspect that the program has."},
		keyStoreReference,
		trustStoreReference,
	},
}

var (
	kindAttribute   = attribute{key: "kind", form: textForm, literal: true, required: "echo", help: "A kind that the program has."}
	paramsAttribute = attribute{key: "params", form: documentForm, help: "First values for the kind's exported fields."}
)

var agentType = &objectType{
	id: TypeAgent, name: "agent", key: "agents", namedBy: "name",
	help: "The agents whose home is this node.",
	attributes: []attribute{
		{key: "name", form: nameForm(names.CheckAgent, names.MaxAgent), literal: true, required: "worker", fixed: true,
			help: "Unique in the society, once `count` is expanded."},
		kindAttribute,
		paramsAttribute,
		{key: "count", form: countForm, help: "`name: worker` with `count: 2` declares `worker-0` and `worker-1`."},
		{key: "restart", form: switchForm, implied: "false", help: "Whether another node starts the agent when its node fails."},
		{key: "durable", form: switchForm, implied: "false", fixed: true,
			help: "Whether it is kept in the database, and resumes with nothing lost. Not with `restart`, nor for a kind whose state cannot be saved."},
		{key: "requires", form: labelsForm, help: "Labels that a node must have to host it. The home node must have them."},
	},
}

var ruleType = &objectType{
	id: TypeRule, name: "on-demand rule", key: "ondemand", namedBy: "prefix",
	help: "Rules that start agents when they get mail.",
	attributes: []attribute{
		{key: "prefix", form: prefixForm, literal: true, required: "cart/", fixed: true,
			help: "The beginning of the agents' names. It is not a pattern, and has one rule at most."},
		kindAttribute,
		paramsAttribute,
		{key: "durable", form: switchForm, implied: "false", help: "Whether the agents are durable."},
		{key: "idle", form: idleForm, implied: "1m", help: "How long a durable agent stays in memory with nothing to do. Only with `durable`."},
		{key: "requires", form: labelsForm, help: "Labels that a node must have to host them."},
	},
}

func (t *objectType) attribute(key string) *attribute {
	for i := range t.attributes {
		if t.attributes[i].key == key {
			return &t.attributes[i]
		}
	}
	return nil
}

func (t *objectType) childType(key string) *objectType {
	if i := slices.IndexFunc(t.children, func(c *objectType) bool { return c.key == key }); i >= 0 {
		return t.children[i]
	}
	return nil
}

// keys returns the keys that a file may give an object of this type.
func (t *objectType) keys() []string {
	var keys []string
	for _, a := range t.attributes {
		if !a.notFile {
			keys = append(keys, a.key)
		}
	}
	for _, c := range t.children {
		keys = append(keys, c.key)
	}
	return keys
}
