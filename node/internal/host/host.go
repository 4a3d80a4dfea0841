// Package host runs the agents of one node: it starts, moves, stops and
// recovers them.
//
// Every agent lives in a cell, which is a protoactor actor. Two cells are the
// node's own. The gateway sends for callers outside any agent. The control
// agent owns all decisions about which agent runs here, and talks to other
// nodes' control agents over ordinary channels; so moves get the transport's
// ordering and retransmission, and need no locks.
//
// Nothing here starts a goroutine or reads the time, the disk or the network
// except through the Config, so a simulation can run whole nodes from a seed. The
// exception is a caller outside any agent, who waits for room in real time.
package host

import (
	"cmp"
	"hash/fnv"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/stage"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/node/internal/tracing"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/whitepages"
)

// Membership is the part of a [cluster.Cluster] that a host uses.
type Membership interface {
	Members() []cluster.Member
	SetDraining(bool)
	Forget(name string)
}

// Store is the node's stored configuration. Its methods may block.
type Store interface {
	Declare(Declaration) error
	Undeclare(name string) error
}

// Config is what a host runs on.
type Config struct {
	Node  string
	Run   uint64
	Kinds map[string]*hosting.Definition
	// Declared lists the agents of every node's configuration, as far as known.
	Declared []Declaration
	// MoveTimeout is how long a move may take until its commit.
	MoveTimeout time.Duration

	// Transport needs only its limits, links, aspects, policy and queues.
	Transport mts.Config
	Types     *codec.Registry
	Pages     *whitepages.Directory
	Cluster   Membership
	Store     Store
	// Serve answers another node's [Host.Call]. It may block.
	Serve func(request []byte, deadline time.Time) ([]byte, error)
	// News, if set, is told what happens. It must not block.
	News func(News)
	// Tracer is nil unless the node traces.
	Tracer *tracing.Tracer
	// Flows is [hosting.Host.Flows].
	Flows func() *flowing.Site
	// Ledger is nil for a node that keeps nothing, and Stored is what it held.
	Ledger ledger.Ledger
	Stored *ledger.Contents
	// Vault is nil for a node that has no database. It is opened when something
	// durable appears or, with OpenVault, at the start. It is the caller's to close.
	Vault     vault.Vault
	OpenVault bool
	OnDemand  []OnDemand

	Runtime *stage.Runtime
	Clock   clock.Clock
	Rand    *rand.Rand
	Logger  *slog.Logger
	// Quit is told, without blocking, that the node must shut down: with nil
	// after it has been drained, or with the cause.
	Quit func(error)
}

// Host is the agents of one node. Its exported methods are safe for concurrent
// use. Those that take a callback call it once, on the control agent, which it
// must not block. Those that take a context may block until that ends.
type Host struct {
	cfg       Config
	coarse    atomic.Int64 // the time of the last Tick, among fields that are only read
	transport *mts.Transport
	gateway   *cell
	control   *cell
	roster    roster
	watchers  watchers
	audiences audiences
	// foreign has the declarations of other homes, whose mail waits for them.
	foreign    atomic.Pointer[map[string]declared]
	closing    atomic.Bool
	complaints complaints
	unwatch    []func()

	db        database
	committer committer
	demand    demand

	actorWatchers actorWatchers // the gateway's own

	// The control agent's own.
	cells     table.Table[string, *cell]
	reserved  table.Table[string, *reservation]
	disowned  []string
	remnants  table.Table[uint64, *cell]
	provided  map[string]bool // the durable agents that this node declares
	claims    claims
	survey    survey
	replacing table.Table[string, *replacement]
	prepared  *Redeclaration // and neither committed nor given up
	outgoing  table.Table[uint64, *moveOut]
	incoming  table.Table[uint64, *moveIn]
	arriving  table.Table[string, *moveIn]
	asks      table.Table[uint64, string] // the node that each open call went to
	specs     map[string]*spec
	journal   journal
	wave      wave
	lastMove  uint64
	stops     stopNews
	// snapshotSize is a moving average, by which a drain paces itself.
	snapshotSize int
	searches     int // that have failed in a row
	lastLineage  uint32
	drains       int // that are under way
	drained      progress
	opened       bool
	draining     bool
	failingOver  bool
	searching    bool
}

// New makes a host, which does nothing until [Host.Start].
func New(cfg Config) *Host {
	cfg.MoveTimeout = cmp.Or(cfg.MoveTimeout, 30*time.Second)
	h := &Host{cfg: cfg, actorWatchers: actorWatchers{}, lastMove: cfg.Rand.Uint64() >> 1}
	h.lastLineage = uint32(hash(cfg.Node, strconv.FormatUint(cfg.Run, 10))) // far from those of other runs
	h.journal.h, h.db.h, h.committer.h, h.survey.h = h, h, h, h
	h.roster.current.Store(new(view))
	h.Tick()
	h.audiences.members, h.audiences.crowds, h.audiences.topics = map[string]*member{}, map[subject]*crowd{}, map[string]*topic{}
	h.indexDeclarations()
	h.db.unsure.Store(cfg.Vault != nil && (cfg.OpenVault || len(h.provided) > 0))
	h.setRules(h.ownRules())

	t := cfg.Transport
	t.Node, t.Names, t.Runtime, t.Clock, t.Types = cfg.Node, h, cfg.Runtime, cfg.Clock, cfg.Types
	t.Whole, t.Missing = func() bool { return h.roster.view().whole }, h.missing
	h.transport = mts.New(t)
	h.gateway = h.systemCell(gatewayName(cfg.Node), h.transport.AttachShared, h.receiveAtGateway)
	h.control = h.systemCell(controlName(cfg.Node), h.transport.AttachSystem, h.receiveAtControl)
	h.gateway.post(h.gateway.run)

	h.unwatch = []func(){
		cfg.Pages.Watch("", func(names []string) {
			h.transport.NamesChanged(names...)
			h.watchers.notify(names)
			h.noteInterests(names)
			h.do(func() { h.namesChanged(names) })
		}),
		cfg.Pages.WatchNodes(func() { h.do(h.nodesChanged) }),
	}
	var known []string
	for _, e := range cfg.Pages.List("") {
		if e.Interests != "" {
			known = append(known, e.Name)
		}
	}
	h.noteInterests(known)
	return h
}

type receiver func(*agent.Context, any) error

func (r receiver) Receive(ctx *agent.Context, msg any) error { return r(ctx, msg) }

func (h *Host) systemCell(name string, attach func(string, uint64, mts.Waker) (*mts.Endpoint, error), r receiver) *cell {
	c := h.newCell(tenant{name: name, kind: new(hosting.Definition)})
	c.agent, c.calls = r, &calls{last: h.cfg.Rand.Uint64() >> 12}
	c.ep, _ = attach(name, systemIncarnation(name, h.cfg.Run), c) // the registry has no rival yet
	return c
}

func gatewayName(node string) string { return names.System + node }
func controlName(node string) string { return names.System + names.System + node }

// systemIncarnation lets every node work out where to send to another's own
// agents, from membership alone.
func systemIncarnation(name string, run uint64) uint64 {
	return hash(name, strconv.FormatUint(run, 16)) | 1
}

func hash(a, b string) uint64 {
	f := fnv.New64a()
	_, _ = f.Write([]byte(a + "\x00" + b))
	x := f.Sum64()
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15 // FNV alone barely mixes its last bytes
	return x ^ x>>29
}

// Transport returns the node's transport.
func (h *Host) Transport() *mts.Transport { return h.transport }

// Lookup implements [mts.NameSupport].
func (h *Host) Lookup(name string) (mts.Location, bool) {
	e, bound := h.cfg.Pages.Lookup(name)
	return h.locate(name, e, bound)
}

// locate is Lookup for a caller that needs the name's entry too. Two look-ups
// could show two lives of the agent.
func (h *Host) locate(name string, e whitepages.Entry, bound bool) (mts.Location, bool) {
	if strings.HasPrefix(name, names.System) {
		node, run := strings.TrimLeft(name, names.System), h.cfg.Run
		if node != h.cfg.Node {
			m, ok := h.roster.view().members[node]
			if !ok || m.Status == cluster.Left {
				return mts.Location{}, false
			}
			run = m.Run
		}
		return mts.Location{Node: node, Incarnation: systemIncarnation(name, run)}, name == gatewayName(node) || name == controlName(node)
	}
	if bound && !h.mayBePutAway(e) {
		return mts.Location{Node: e.Node, Incarnation: e.Incarnation, Epoch: e.Epoch}, true
	}
	v := h.roster.view()
	if d, ok := h.foreigners()[name]; ok && !v.heard[d.spec.GetHome()] {
		return mts.Location{Node: d.spec.GetHome()}, true
	}
	// Until this node has started its agents, any name may turn out to be one of them.
	_, onDemand := h.demand.rule(name)
	return mts.Location{}, onDemand || !v.heard[h.cfg.Node] || h.db.unsure.Load()
}

// Closing reports whether the node has begun to shut down or close.
func (h *Host) Closing() bool { return h.closing.Load() }

func (h *Host) errClosed() error { return fault.Closed.New("node %s is shutting down", h.cfg.Node) }

// complaints keeps a flood of failures from becoming a flood of log lines.
type complaints struct {
	second, count atomic.Int64
}

const complaintsPerSecond = 10

func (h *Host) complain(msg string, args ...any) {
	c := &h.complaints
	if now := h.cfg.Clock.Now().Unix(); c.second.Swap(now) != now {
		if skipped := c.count.Swap(0) - complaintsPerSecond; skipped > 0 {
			args = append(args, "skipped_before", skipped)
		}
	}
	if c.count.Add(1) <= complaintsPerSecond {
		h.cfg.Logger.Warn(msg, args...)
	}
}
