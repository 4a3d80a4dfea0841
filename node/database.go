package node

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/society"
)

// DatabaseState says whether a node can do durable work.
type DatabaseState string

// The states. In the last two durable agents wait, and ordinary ones carry on.
const (
	DatabaseUnused  DatabaseState = "unused" // nothing has needed it
	DatabaseInUse   DatabaseState = "in-use"
	DatabaseAway    DatabaseState = "away"    // it cannot be reached, read or written; the node keeps trying
	DatabaseRefused DatabaseState = "refused" // the node has none, or not that of its peers
)

// DatabaseStatus is how one node's durable work stands.
type DatabaseStatus struct {
	// Source is the SQLite file, the URL without its secrets, or "" if there is neither.
	Source string
	State  DatabaseState
	// Err is why it is away or refused.
	Err error
	// Strangers are the live nodes that have another database, or none.
	Strangers []string
	// Agents is how many durable agents run on the node.
	Agents int
	// Commits counts those of its agents in this run, and Transactions those that they shared.
	Commits, Transactions uint64
	// Halted is sorted by name.
	Halted []HaltedAgent
}

// HaltedAgent is a durable agent that its node cannot resume. Its stored state is untouched.
type HaltedAgent struct {
	Name string
	Err  error
}

func (n *Node) databaseStatus(ctx context.Context) (DatabaseStatus, error) {
	d, err := report(ctx, n, n.host.Durability)
	if err != nil {
		return DatabaseStatus{}, err
	}
	s := DatabaseStatus{
		Source: n.database, State: DatabaseUnused, Err: d.Err, Strangers: d.Strangers,
		Agents: d.Agents, Commits: d.Commits, Transactions: d.Transactions,
	}
	switch {
	case errors.Is(d.Err, agent.ErrRefused):
		s.State = DatabaseRefused
	case d.Err != nil:
		s.State = DatabaseAway
	case d.InUse:
		s.State = DatabaseInUse
	}
	for _, h := range d.Halted {
		s.Halted = append(s.Halted, HaltedAgent(h))
	}
	slices.SortFunc(s.Halted, func(a, b HaltedAgent) int { return strings.Compare(a.Name, b.Name) })
	return s, nil
}

// findDatabase creates nothing: the host opens the database, at once only if
// durable agents may be in it already.
func (s *starter) findDatabase(ctx context.Context) error {
	source := sqldb.Source{URL: s.config.Database(), Society: s.gossip.Society}
	switch {
	case s.Database != nil:
		s.vault, s.vaultInUse, s.n.database = s.Database.Connect(), len(s.Database.Rows()) > 0, "memory"
	case source.URL != "":
		s.vault, s.vaultInUse, s.n.database = vault.NewSQL(source), true, source.String()
	case s.n.folder != "":
		source.File = society.DatabaseFile(s.config.Data(), source.Society)
		s.vault, s.vaultInUse, s.n.database = vault.NewSQL(source), s.mayHoldAgents(ctx, source), source.String()
	default:
		return nil
	}
	s.n.closers = append(s.n.closers, s.vault.Close)
	return nil
}

// mayHoldAgents goes by whether an SQLite file exists, unless a link may have created it.
func (s *starter) mayHoldAgents(ctx context.Context, source sqldb.Source) bool {
	if _, err := os.Stat(source.File); errors.Is(err, os.ErrNotExist) {
		return false
	}
	for _, link := range s.self.Links {
		if link.Type == "database" {
			return !vault.IsEmpty(ctx, source)
		}
	}
	return true
}

// databaseAddress is for plug-ins.
func (s *starter) databaseAddress() string {
	if s.PluginDatabase != "" {
		return s.PluginDatabase
	}
	if s.config.Database() == "" && s.n.folder != "" {
		return society.DatabaseFile(s.config.Data(), s.gossip.Society)
	}
	return s.config.Database()
}

func onDemand(configured []society.OnDemand) (rules []host.OnDemand) {
	for _, r := range configured {
		rules = append(rules, host.OnDemand{Prefix: r.Prefix, Kind: r.Kind, Params: r.Params, Requires: r.Requires, Durable: r.Durable, Idle: r.Idle})
	}
	return rules
}
