// Package admin is a node's HTTP admin API, and a client for it.
//
// Any node answers for the whole society. Status, links, aspects and dead letters are
// its own unless ?node= names another, and metrics always are. This file has the API's main vocabulary;
// /api/v1/openapi.json describes it to other languages.
package admin

import (
	"encoding/json"
	"time"

	"github.com/rove-agents/rove/society"
)

const root = "/api/v1/"

// View is a node's name, and the society as it knows it at the moment.
type View struct {
	Society string   `json:"society"`
	Node    string   `json:"node"`
	Members []Member `json:"members"`
}

// Member is a node of the society.
type Member struct {
	Name string `json:"name"`
	// Status is alive, draining, left or failed.
	Status string `json:"status"`
	// Agents is how many names it holds.
	Agents int               `json:"agents"`
	Gossip string            `json:"gossip,omitempty"`
	Admin  string            `json:"admin,omitempty"`
	Links  map[string]string `json:"links,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Kinds  []string          `json:"kinds,omitempty"`
}

// Live reports whether the member is alive or draining.
func (m Member) Live() bool { return m.Status == "alive" || m.Status == "draining" }

// Agent is an entry of the white pages.
type Agent struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Node string `json:"node"`
	// Status is running, unreachable, reserved or halted.
	Status  string `json:"status"`
	Epoch   uint64 `json:"epoch"`
	Durable bool   `json:"durable"`
}

// Message is a message in JSON, with its receiver.
type Message struct {
	To string `json:"to"`
	// Type is a wire name or, if that leaves no doubt, its last part.
	Type string `json:"type"`
	// Body is empty for the type's zero value.
	Body json.RawMessage `json:"body,omitempty"`
	// Encrypted keeps it, and a reply, off links that do not encrypt.
	Encrypted bool `json:"encrypted,omitempty"`
}

// Declaration describes an agent as a society file does.
type Declaration struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Node is its home; by default the node that is asked.
	Node     string            `json:"node,omitempty"`
	Params   json.RawMessage   `json:"params,omitempty"`
	Restart  bool              `json:"restart,omitempty"`
	Durable  bool              `json:"durable,omitempty"`
	Requires map[string]string `json:"requires,omitempty"`
}

// Relocation is one move of a rebalancing, with its error if it failed.
type Relocation struct {
	Agent string `json:"agent"`
	From  string `json:"from"`
	To    string `json:"to"`
	Error string `json:"error,omitempty"`
}

// DeadLetter is a message that was not handled, kept by its sender's node.
type DeadLetter struct {
	Node  string    `json:"node"`
	ID    uint64    `json:"id"`
	Time  time.Time `json:"time"`
	From  string    `json:"from"`
	To    string    `json:"to"`
	Type  string    `json:"type"`
	Cause string    `json:"cause"`
	Class string    `json:"class"`
	// Body is empty if the message was not kept, or has no form in JSON.
	Body json.RawMessage `json:"body,omitempty"`
}

// Status is what one node is doing and holding.
type Status struct {
	Node      string     `json:"node"`
	Transport Usage      `json:"transport"`
	Lanes     []Lane     `json:"lanes"`
	Moves     []OpenMove `json:"moves"`
	// Aspects has the aspects' reports, by type.
	Aspects  map[string]json.RawMessage `json:"aspects"`
	Database Database                   `json:"database"`
}

// Database is how a node's durable work stands, as in [node.DatabaseStatus].
type Database struct {
	Source string `json:"source"`
	// State is unused, in-use, away or refused.
	State string `json:"state"`
	// Problem is why it is away or refused.
	Problem      string        `json:"problem,omitempty"`
	Strangers    []string      `json:"strangers,omitempty"`
	Agents       int           `json:"agents"`
	Commits      uint64        `json:"commits"`
	Transactions uint64        `json:"transactions"`
	Halted       []HaltedAgent `json:"halted"`
}

// HaltedAgent is a durable agent that its node cannot resume.
type HaltedAgent struct {
	Name  string `json:"name"`
	Cause string `json:"cause"`
}

// Usage is how much a node's transport holds. The fields are those of mts.Usage.
type Usage struct {
	Outbound          int64  `json:"outboundBytes"`
	Inbound           int64  `json:"inboundBytes"`
	Endpoints         int    `json:"endpoints"`
	DestinationQueues int    `json:"destinationQueues"`
	Backlogs          int    `json:"backlogs"`
	Cursors           int    `json:"cursors"`
	DeadLetters       uint64 `json:"deadLetters"`
}

// Outcome is what a change of configuration did to one node, or would do.
type Outcome struct {
	Node string `json:"node"`
	society.Result
	// Error says why the node refused a file, or has not followed a change that it stored.
	Error string `json:"error,omitempty"`
}

// Export is the society's configuration. The fields are those of node.Export.
type Export struct {
	File    string   `json:"file"`
	Notes   []string `json:"notes,omitempty"`
	Missing []string `json:"missing,omitempty"`
}

// The bodies that the client's callers have no need to see.
type (
	nothing    struct{}
	agentOrder struct {
		Agent string `json:"agent"`
	}
	nodeOrder struct {
		Node string `json:"node"`
	}
	moveOrder struct {
		Agent string `json:"agent"`
		Node  string `json:"node"`
	}
	resendOrder struct {
		IDs []uint64 `json:"ids"`
	}
	rollbackOrder struct {
		Version uint64 `json:"version"`
	}
	resent struct {
		Sent int `json:"sent"`
	}
)
