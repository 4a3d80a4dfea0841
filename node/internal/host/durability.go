package host

import (
	"time"

	"github.com/rove-agents/rove/whitepages"
)

// A durable agent is a row of the vault, and the node that owns the row runs it.
//
//	database.go   opens the vault, and makes sure that the peers have the same one
//	claims.go     takes rows, and resumes their agents
//	owners.go     keeps their names in step with who owns them
//	durable.go    is a cell's side: its commits, and its ways to end
//	culprits.go   takes a cell back to its last commit
//	image.go      is what a commit stores
//	committer.go  puts the commits of many cells into one transaction
//	survey.go     finds the rows that need an owner
//	heirs.go      shares them out
//	handover.go   moves a durable agent
//	demand.go     starts agents for their mail, and puts idle ones away
//	dormant.go    carries out orders for those that have no cell
//
// The ledger knows nothing of them, and the white pages only say where their mail
// should go: a node that is wrong about owning one finds out at its next commit.

// durableRank is the least count of fail-overs in a durable agent's binding. It
// makes that outrank any ordinary agent of the same name.
const durableRank = 1 << 32

// OnDemand says which agent to start for mail to a name with a prefix.
type OnDemand struct {
	Prefix, Kind string
	Params       []byte
	Requires     map[string]string
	Durable      bool
	// Idle is how long a durable one has no work before it is put away.
	Idle time.Duration
}

// Durability is how a node's durable work stands.
type Durability struct {
	// InUse is false until something has needed the database.
	InUse bool
	// Err is why durable work waits or is refused, or nil.
	Err error
	// Strangers are the live nodes that have another database, or none.
	Strangers []string
	// Agents is how many durable agents run here.
	Agents int
	// Commits counts those of agents, and Transactions those that they shared.
	Commits, Transactions uint64
	Halted                []Halt
}

// Halt is a durable agent that this node owns and cannot resume, or that no node can run.
type Halt struct {
	Name string
	Err  error
}

// IsDurable reports whether a binding is that of a durable agent.
func IsDurable(b whitepages.Binding) bool { return b.Failovers >= durableRank }

// IsHalted reports whether a binding is that of a halted agent.
func IsHalted(b whitepages.Binding) bool { return IsDurable(b) && b.Incarnation == 0 }

// Durability passes this node's to done.
func (h *Host) Durability(done func(Durability)) {
	h.do(func() {
		d := Durability{InUse: h.db.wanted, Err: h.db.refusal()}
		d.Commits, d.Transactions = h.committer.counts()
		for _, m := range h.roster.view().live {
			if h.db.isStranger(m.Name) {
				d.Strangers = append(d.Strangers, m.Name)
			}
		}
		for _, c := range h.cells.All() {
			if c.durable != nil {
				d.Agents++
			}
		}
		for _, r := range h.reserved.Values() {
			if r.why == halted {
				d.Halted = append(d.Halted, Halt{r.name, r.cause})
			}
		}
		d.Halted = append(d.Halted, h.survey.homeless...)
		done(d)
	})
}
