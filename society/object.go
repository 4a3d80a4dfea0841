package society

import "encoding/json"

// Type is a type of object.
type Type string

// The types. A society has its limits, rules and nodes, and a node has the rest.
const (
	TypeSociety       Type = "society"
	TypeSocietyLimits Type = "society-limits"
	TypeRule          Type = "rule"
	TypeNode          Type = "node"
	TypeLimits        Type = "limits"
	TypeKeyStore      Type = "keystore"
	TypeTrustStore    Type = "truststore"
	TypeLink          Type = "link"
	TypeAspect        Type = "aspect"
	TypeAgent         Type = "agent"
	TypeQueue         Type = "queue"
	TypeRoute         Type = "route"
	TypePipeline      Type = "pipeline"
	TypeEndpoint      Type = "endpoint"
)

// Object is a member of a node's tree, in the form for people and the API.
type Object struct {
	// ID is "agent:counter", or the type alone where a node has just one.
	ID   string `json:"id"`
	Type Type   `json:"type"`
	Name string `json:"name,omitempty"`
	// Version is that of the edit that last changed it. The node and the society
	// have the store's version, which every edit raises.
	Version uint64 `json:"version"`
	// Attributes is what is declared, as a file would hold it: variables are not
	// expanded, and secrets are masked. It is a valid body for [Replace].
	Attributes json.RawMessage `json:"attributes"`
	// InForce has, by path, the attributes for which the node runs with another
	// value: a default, an override, or one that stays until the next start.
	InForce  map[string]InForce `json:"in_force,omitempty"`
	Children []Object           `json:"children,omitempty"`
}

// InForce is a value that a node runs with, in place of the declared one.
type InForce struct {
	Value  string `json:"value"`
	Source string `json:"source"` // such as "default", "--label" or "until the next start"
}

// Description says what attributes a type has.
type Description struct {
	Type       Type        `json:"type"`
	Parent     Type        `json:"parent,omitempty"`
	Key        string      `json:"key,omitempty"`      // under which a file lists it, such as "agents"
	NamedBy    string      `json:"named_by,omitempty"` // the attribute that holds its name
	Open       bool        `json:"open,omitempty"`     // other keys are its settings, which the program defines
	Help       string      `json:"help,omitempty"`
	Attributes []Attribute `json:"attributes"`
}

// Attribute describes one attribute of a type.
type Attribute struct {
	Key      string `json:"key"`
	Type     string `json:"type"` // such as "text", "duration" or "map"
	Default  string `json:"default,omitempty"`
	Range    string `json:"range,omitempty"`
	Refers   Type   `json:"refers,omitempty"`
	Required bool   `json:"required,omitempty"`
	Secret   bool   `json:"secret,omitempty"`
	Live     bool   `json:"live"` // whether it can change while the node runs
	Help     string `json:"help"`
}
