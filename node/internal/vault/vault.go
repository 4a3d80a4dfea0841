// Package vault keeps a society's durable agents in its database.
//
// Each life of an agent is one row, which says who owns it. Owning is decided
// here and nowhere else: a claim raises the row's epoch, and a commit counts only
// at the epoch that its writer claimed. The vault does not read what it stores.
//
// Any call may fail after it has taken effect. Every call can therefore be
// repeated, and finds out by reading what the earlier one did.
package vault

import "time"

// Vault is one node's way to the database. Its methods block, but not for ever,
// and are safe for concurrent use. Each write and each claim is atomic.
type Vault interface {
	// Open connects, creates or migrates the tables, and returns a number, never 0,
	// that tells this society's database from any other. It comes before the other
	// calls, and is repeated until it succeeds.
	Open() (id uint64, err error)
	// Claim tries to make by the owner of rows, and returns one result for each
	// claim. It counts as a beat of by. A row appears in at most one of the claims.
	Claim(by Owner, claims []Claim) ([]Claimed, error)
	// Commit reports, for each write, whether it is stored. One is not if its row
	// has another epoch, or is gone; the others are stored all the same. A row
	// appears in at most one of the writes.
	Commit(writes []Write) (stored []bool, err error)
	// Survey's cost does not depend on the number of agents that it does not return.
	Survey(Query) (Survey, error)
	// List returns an owner's rows, by name and then incarnation.
	List(Owner) ([]Head, error)
	// Find returns the living row of a name, without Image and Changes, or nil.
	Find(name string) (*Row, error)
	// Close ends the calls that are under way, and refuses later ones.
	Close() error
}

// Owner is one run of a node. The zero Owner has the agents that are put away.
type Owner struct {
	Node string
	Run  uint64
}

// Head is the small part of a row.
type Head struct {
	// Incarnation is the row's key. It uses all 64 bits, and is never 0.
	Incarnation uint64
	Name, Kind  string
	Spec        []byte
	// Ended says that the agent has stopped, and only its sends live on. Of the
	// rows with one name, all but at most one have ended.
	Ended bool
	Owner Owner
	Epoch uint64
	// Commits is the number of the last write.
	Commits uint64
}

// Row is all that is stored of an agent.
type Row struct {
	Head
	State []byte
	// Image is the rest of the agent at some commit, and Changes has one entry for
	// each commit since, oldest first.
	Image   []byte
	Changes [][]byte
	// Damage, unless nil, says which stored bytes are not those that were written.
	// The Head is filled in, and the rest is left out. A claim is granted all the same.
	Damage error
}

// Claim asks for the row with an incarnation or, if that is 0, for the living row
// of a name. It is granted if the row is put away, or belongs to the claimant's
// node in this or an earlier run, or is at Epoch. The epoch then rises by one.
type Claim struct {
	Incarnation uint64
	Name        string
	// Epoch is 0, which no row has, unless another node's row is to be taken.
	Epoch uint64
	// Spec, unless nil, replaces the row's when the claim is granted.
	Spec []byte
	// Seed, in a claim by name, is the row to create if the name has no living one.
	// It is stored with its own epoch, as the claimant's, and counts as granted.
	Seed *Row
	// OnlySeed refuses any row but the one with the seed's incarnation.
	OnlySeed bool
}

// Claimed is the result of a claim.
type Claimed struct {
	Granted bool
	// Row is the row as it is now: whole if the claim was granted, otherwise its
	// Head alone, and zero if there is none.
	Row
}

// Write is one commit of one agent.
type Write struct {
	Incarnation, Epoch uint64
	// Number is one more than the row's Commits. A write that finds its own number
	// and epoch there has been stored before, and changes nothing.
	Number uint64
	// State replaces the row's, unless it is nil.
	State []byte
	// Data is the new Image, or with Append one more of the Changes.
	Data   []byte
	Append bool
	// Truncate, which never comes with Append, drops the Changes. A new Image
	// without it is the writer's word that there are none.
	Truncate bool
	Fate     Fate
	// WakeAt, in Unix nanoseconds, is when an agent that is put away is due, or 0.
	WakeAt int64
}

// Fate is what a write does to its row beyond changing its contents.
type Fate uint8

// The fates.
const (
	Keep    Fate = iota
	PutAway      // it has no owner until it is claimed again
	End          // it frees its name
	Delete       // it goes, with its changes; a row that is gone already counts as stored
)

// Query says what to survey.
type Query struct {
	// Beat, unless zero, records that this owner is at work, and on which side.
	Beat Owner
	Side Side
	// Due asks for up to Limit agents that are put away and due before then, in
	// Unix nanoseconds, the earliest first.
	Due   int64
	Limit int
}

// Side is the nodes that one node hears, itself among them.
type Side struct {
	Nodes int
	First string // of their names
}

// Survey is the state of the society as the database sees it.
type Survey struct {
	// Owners are those that have rows, by node and then run.
	Owners []Presence
	Due    []Head
}

// Presence is an owner's last sign of life.
type Presence struct {
	Owner
	// Silence is the time since its last beat, by the database's clock.
	Silence time.Duration
	// Side is from its last survey, and zero if it has only claimed.
	Side Side
}
