// Package ledger stores what a node must know after a crash: the agents that it
// hosts, its open moves, and the roster of its society.
package ledger

import (
	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/agentpb"
)

// version is that of the stored format.
const version = 1

// Table is one of a ledger's sets of records.
type Table string

// The tables, and what each holds under which key.
const (
	Tenants Table = "tenants" // agentpb.Tenant, by name
	Intents Table = "intents" // agentpb.Intent, by move
	Roster  Table = "roster"  // agentpb.Member, by name
)

var tables = []Table{Tenants, Intents, Roster}

// Change puts a record, or deletes it if Record is nil.
type Change struct {
	Table  Table
	Key    string
	Record proto.Message
}

// Ledger is an open store.
type Ledger interface {
	// Apply stores all the changes, in order, or none.
	Apply(changes []Change) error
	Close() error
}

// Contents is what a ledger held when it was opened, each list sorted by key.
type Contents struct {
	// ID is the same at every opening. Run is higher at each; LastRun is the one before.
	ID, Run, LastRun uint64

	Tenants []*agentpb.Tenant
	Intents []*agentpb.Intent
	Roster  []*agentpb.Member
}

func (c *Contents) addSealed(table Table, key, value []byte) error {
	body, err := unseal(key, value)
	if err != nil {
		return err
	}
	return c.add(table, key, body)
}

func (c *Contents) add(table Table, key, value []byte) (err error) {
	switch table {
	case Tenants:
		c.Tenants, err = appendRecord(c.Tenants, new(agentpb.Tenant), key, value)
	case Intents:
		c.Intents, err = appendRecord(c.Intents, new(agentpb.Intent), key, value)
	case Roster:
		c.Roster, err = appendRecord(c.Roster, new(agentpb.Member), key, value)
	}
	return err
}

func appendRecord[M proto.Message](records []M, record M, key, value []byte) ([]M, error) {
	return append(records, record), decode(key, value, record)
}
