package society

import (
	"slices"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/params"
)

// objectType describes one type of object in the tree. Reading, checking,
// layering, printing and storing all work from this description.
type objectType struct {
	name       string
	key        string // under which its parent holds it in a file
	single     bool   // the parent holds one, not a list
	namedBy    string // the attribute that tells it from its siblings
	open       bool   // keys that are not attributes are settings for a plug-in
	attributes []attribute
	children   []*objectType
}

type shape uint8

const (
	oneText shape = iota
	onOff
	textList // a list, or one text with commas
	textMap  // users' keys to text
	document // a map of anything, checked against a Go type
)

type attribute struct {
	key      string
	shape    shape
	check    func(text string) error
	literal  bool   // the word null is text here, not absence
	required string // an example value, if it must be given
	fallback string
	hide     func(text string) string // returns the text without its secrets
	notFile  bool                     // only variables and flags set it
	variable string
	flag     string
}

const (
	loopbackLink = "loopback"
	tcpLink      = "tcp"
	// settingsKey holds the keys of an open object that are not attributes.
	settingsKey = "settings"
	// soleNode names a file's only node when nothing else does.
	soleNode = "main"
	mask     = "********"
)

var (
	societyType = &objectType{name: "society", children: []*objectType{limitsType, ruleType, nodeType}, attributes: []attribute{
		{key: "society", check: nameCheck(names.CheckNode), literal: true, variable: "ROVE_SOCIETY", flag: "--society"},
		{key: "secret", hide: func(string) string { return mask }, variable: "ROVE_SECRET"},
		{key: "database", check: checkDatabase, hide: hidePasswords, variable: "ROVE_DATABASE", flag: "--database"},
		{key: "data", fallback: ".rove", notFile: true, variable: "ROVE_DATA", flag: "--data"},
	}}
	limitsType = &objectType{name: "limits", key: "limits", single: true, attributes: []attribute{
		{key: "message", check: checkMessageSize, fallback: "64MiB", variable: "ROVE_LIMITS_MESSAGE"},
		{key: "channel", check: errorOf(parseSize), fallback: "32MiB", variable: "ROVE_LIMITS_CHANNEL"},
		{key: "node", check: errorOf(parseSize), fallback: "48MiB", variable: "ROVE_LIMITS_NODE"},
		{key: "grace", check: checkDuration, fallback: "5s", variable: "ROVE_LIMITS_GRACE"},
		{key: "move", check: checkDuration, fallback: "30s", variable: "ROVE_LIMITS_MOVE"},
		{key: "drain", check: checkDuration, fallback: "1m", variable: "ROVE_LIMITS_DRAIN"},
	}}
	nodeType = &objectType{
		name: "node", key: "nodes", namedBy: "name",
		children: []*objectType{limitsType, linkType, aspectType, agentType},
		attributes: []attribute{
			{key: "name", check: nameCheck(names.CheckNode), literal: true, variable: "ROVE_NAME", flag: "--name"},
			{key: "gossip", check: errorOf(parseAddress), variable: "ROVE_GOSSIP", flag: "--gossip"},
			{key: "advertise", check: checkAdvertised, variable: "ROVE_ADVERTISE", flag: "--advertise"},
			{key: "admin", check: errorOf(parseAddress), variable: "ROVE_ADMIN", flag: "--admin"},
			{key: "join", shape: textList, check: checkSeed, variable: "ROVE_JOIN", flag: "--join"},
			{key: "labels", shape: textMap},
		},
	}
	linkType = &objectType{name: "link", key: "links", namedBy: "type", open: true, attributes: []attribute{
		{key: "type", literal: true, required: tcpLink},
		{key: "listen", check: errorOf(parseAddress), variable: "ROVE_LISTEN", flag: "--listen"},
		{key: "advertise", check: checkAdvertised, variable: "ROVE_LINK_ADVERTISE", flag: "--link-advertise"},
	}}
	aspectType = &objectType{name: "aspect", key: "aspects", namedBy: "type", open: true, attributes: []attribute{
		{key: "type", literal: true, required: "statistics"},
	}}
	agentType = &objectType{name: "agent", key: "agents", namedBy: "name", attributes: []attribute{
		{key: "name", check: nameCheck(names.CheckAgent), literal: true, required: "worker"},
		{key: "kind", literal: true, required: "echo"},
		{key: "params", shape: document},
		{key: "count", check: errorOf(parseCount)},
		{key: "restart", shape: onOff, check: errorOf(params.Bool)},
		{key: "durable", shape: onOff, check: errorOf(params.Bool)},
		{key: "requires", shape: textMap},
	}}
	ruleType = &objectType{name: "on-demand rule", key: "ondemand", namedBy: "prefix", attributes: []attribute{
		{key: "prefix", check: checkPrefix, literal: true, required: "cart/"},
		{key: "kind", literal: true, required: "echo"},
		{key: "params", shape: document},
		{key: "durable", shape: onOff, check: errorOf(params.Bool)},
		{key: "idle", check: checkIdle},
		{key: "requires", shape: textMap},
	}}
)

func (t *objectType) attribute(key string) *attribute {
	if i := slices.IndexFunc(t.attributes, func(a attribute) bool { return a.key == key }); i >= 0 {
		return &t.attributes[i]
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
