// Package relaying tells package society how a node checks its queues, routes and
// pipelines, so that neither side exports the joint. Each of those declares an
// agent, whose only parameter, Spec, is its settings in JSON.
package relaying

import (
	"cmp"
	"encoding/json"
	"reflect"
)

// The kinds of the agents.
const (
	Queue    = "rove/queue"
	Route    = "rove/route"
	Pipeline = "rove/pipeline"
)

// Spec returns the settings in the parameters of a queue, a route or a pipeline,
// and nil for an agent of another kind.
func Spec(kind string, params []byte) json.RawMessage {
	var p struct{ Spec string }
	if kind != Queue && kind != Route && kind != Pipeline || json.Unmarshal(params, &p) != nil {
		return nil
	}
	return json.RawMessage(cmp.Or(p.Spec, "{}"))
}

// Relay describes one of the kinds. The functions may be nil. They get pointers to
// Settings that have passed their own Check.
type Relay struct {
	Settings reflect.Type
	// Wire returns the names that the settings mention.
	Wire func(settings any) Wiring
	// Check applies the rules that need the program or the society. No circle leads
	// through what the settings nest. Each line of an error that begins with a path,
	// such as "stages.2:", is traced to its place.
	Check func(settings any, at Place) error
}

// Place is where a queue, a route or a pipeline stands in its society.
type Place struct {
	Name string
	// MaxMessage is its home's limit, or 0 where that is not known or not valid.
	MaxMessage int64
	// Like returns the settings of another of its kind, or nil.
	Like func(name string) any
}

// Wiring is what one queue, route or pipeline depends on.
type Wiring struct {
	Sends []string // the agents to which it passes mail
	Nests []string // those of its own kind that are part of it
	Nodes []string // where parts of it run
}

// Table has a program's relays, out of its users' reach.
type Table struct{ byKind map[string]Relay }

// NewTable keeps the map, which must not change afterwards.
func NewTable(byKind map[string]Relay) Table { return Table{byKind} }

// Find returns the relay of a kind, or the zero value.
func Find(t Table, kind string) Relay { return t.byKind[kind] }
