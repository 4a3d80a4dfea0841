package host

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/suggest"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// roster is every node that may hold agents: a node stays on it, across
// restarts, until it leaves with none or is forgotten. All but the view is the
// control agent's own.
type roster struct {
	self    cluster.Member
	entries table.Table[string, *rosterEntry] // without this node
	current atomic.Pointer[view]
}

type rosterEntry struct {
	cluster.Member
	// unseen is when the node was put on the roster without gossip having shown
	// it. It counts as failed, but there has been no verdict.
	unseen  time.Time
	inTouch bool // this run was live here just before its present status
	polling bool // the others are being asked whether it has failed
}

// view is the roster at one moment, for any goroutine to read.
type view struct {
	members map[string]cluster.Member
	live    []cluster.Member // this node among them, sorted by name
	open    []cluster.Member // those of them that are not draining
	// heard has the nodes that have started their agents since this one began,
	// or never will.
	heard map[string]bool
	// whole says that every node is live, and its names are known.
	whole bool
}

func (r *roster) view() *view { return r.current.Load() }

func (v *view) lost(node string) bool {
	m, ok := v.members[node]
	return ok && !m.Status.Live()
}

// lostRun is lost for one run of a node. The names of a new run can arrive before
// the news that it has started, and the verdict on the old run is not its own.
func (v *view) lostRun(node string, run uint64) bool {
	return v.lost(node) && v.members[node].Run >= run
}

// Roster returns the nodes that may hold agents, sorted by name. One that gossip
// has not shown since this node started is listed as failed.
func (h *Host) Roster() []cluster.Member {
	return slices.SortedFunc(maps.Values(h.roster.view().members), byName)
}

func byName(a, b cluster.Member) int { return cmp.Compare(a.Name, b.Name) }

// MembersChanged makes the host read the membership again.
func (h *Host) MembersChanged() { h.do(h.readMembers) }

func (h *Host) readMembers() {
	type change struct{ old, now cluster.Member }
	var changes []change
	for _, m := range h.cfg.Cluster.Members() {
		if m.Name == h.cfg.Node {
			h.roster.self = m
			continue
		}
		var old cluster.Member
		e := h.roster.entries.Get(m.Name)
		if e != nil {
			old = e.Member
		}
		if old.Run == m.Run && old.Status == m.Status && e.unseen.IsZero() && old.Equal(m.Profile) || h.cfg.Pages.Forgotten(m.Name, m.Run) ||
			e == nil && m.Status == cluster.Left && h.cfg.Pages.Count(m.Name) == 0 {
			continue
		}
		h.enrol(&rosterEntry{Member: m, inTouch: old.Run == m.Run && old.Status.Live()}, old.Run)
		changes = append(changes, change{old, m})
	}
	h.publishView()
	for _, c := range changes {
		h.memberChanged(c.old, c.now)
	}
	if len(changes) > 0 {
		h.nodesChanged()
	}
}

func (h *Host) enrol(e *rosterEntry, storedRun uint64) {
	h.roster.entries.Put(e.Name, e)
	if e.Run != storedRun || e.Status == cluster.Alive {
		h.journal.write(nil, ledger.Change{Table: ledger.Roster, Key: e.Name, Record: &agentpb.Member{Name: e.Name, Run: e.Run, Gossip: e.Gossip}})
	}
}

// enrolUnseen adds a node that is known only from the disk or from its names.
func (h *Host) enrolUnseen(name string, run, storedRun uint64) {
	h.enrol(&rosterEntry{Member: cluster.Member{Name: name, Run: run, Status: cluster.Failed}, unseen: h.cfg.Clock.Now()}, storedRun)
	h.cfg.Pages.SetMember(name, run, whitepages.MemberFailed)
	h.publishView()
	h.later(unseenWait, h.considerFailOver)
}

func (h *Host) strike(name string) {
	if h.roster.entries.Get(name) != nil {
		h.roster.entries.Delete(name)
		h.journal.write(nil, ledger.Change{Table: ledger.Roster, Key: name})
	}
	h.publishView(name)
	h.transport.NamesChanged(gatewayName(name), controlName(name))
}

// publishView also notes that the given nodes will start no agents.
func (h *Host) publishView(gone ...string) {
	old := h.roster.view()
	v := &view{members: map[string]cluster.Member{}, heard: map[string]bool{}, whole: true}
	maps.Copy(v.heard, old.heard)
	for _, name := range gone {
		v.heard[name] = true
	}
	self := h.roster.self
	if h.draining {
		self.Status = cluster.Draining
	}
	members := []cluster.Member{self}
	for _, e := range h.roster.entries.All() {
		members = append(members, e.Member)
	}
	slices.SortFunc(members, byName)
	for _, m := range members {
		v.members[m.Name] = m
		opened := h.cfg.Pages.Opened(m.Name)
		if opened {
			v.heard[m.Name] = true
		}
		v.whole = v.whole && opened && m.Status.Live()
		if m.Status.Live() {
			v.live = append(v.live, m)
		}
		if m.Status == cluster.Alive {
			v.open = append(v.open, m)
		}
	}
	h.roster.current.Store(v)
	if len(v.heard) > len(old.heard) {
		h.transport.AllNamesChanged()
	}
}

func (h *Host) memberChanged(old, m cluster.Member) {
	state := whitepages.MemberAlive
	switch m.Status {
	case cluster.Failed:
		state = whitepages.MemberFailed
	case cluster.Left:
		state = whitepages.MemberLeft
	default:
	}
	h.giveAddresses(&m)
	h.cfg.Pages.SetMember(m.Name, m.Run, state)
	h.transport.NamesChanged(gatewayName(m.Name), controlName(m.Name))
	if old.Run != m.Run || !m.Status.Live() {
		h.endAsks(m.Name, m.Status != cluster.Failed)
		h.peerLost(m)
	}
	if !m.Status.Live() {
		h.do(h.survey.run)
	}
	if !m.Status.Live() && !old.Status.Live() { // no news to the white pages, if the run between was missed
		for _, e := range h.cfg.Pages.On(m.Name) {
			h.watchers.notify([]string{e.Name})
		}
	}
	h.do(h.db.changed)
	if m.Status.Live() && (old.Run != m.Run || !old.Status.Live()) {
		h.peerFound(m.Name)
	}
}

// nodesChanged draws the consequences of any news about nodes.
func (h *Host) nodesChanged() {
	if h.cfg.Pages.Forgotten(h.cfg.Node, h.cfg.Run) {
		h.cfg.Quit(fault.Refused.New("the society has forgotten node %s, and its agents run elsewhere; start it again to rejoin", h.cfg.Node))
	}
	for _, e := range h.roster.entries.Values() {
		if h.cfg.Pages.Forgotten(e.Name, e.Run) {
			h.forgotten(e.Name)
		} else if e.Status == cluster.Left && h.leftNothing(e) {
			h.strike(e.Name)
		}
	}
	h.publishView()
	if h.opened {
		h.reconcile()
		h.considerFailOver()
	}
}

// leftNothing reports whether a node that has left can come off the roster. If it
// left while out of touch, only a third node can know where its agents went.
func (h *Host) leftNothing(e *rosterEntry) bool {
	return h.cfg.Pages.Count(e.Name) == 0 && !h.movingWith(e.Name) && (e.inTouch || len(h.roster.view().live) > 1)
}

// peer returns a live member, or says why there is none of that name.
func (h *Host) peer(name string) (cluster.Member, error) {
	m, ok := h.roster.view().members[name]
	if !ok || !m.Status.Live() {
		h.readMembers() // the news may be waiting behind this task
		m, ok = h.roster.view().members[name]
	}
	switch {
	case !ok:
		return m, fault.UnknownNode.New("no node is named %q; %s", name, suggest.Hint(name, slices.Sorted(maps.Keys(h.roster.view().members))))
	case !m.Status.Live():
		return m, fault.Unreachable.New("node %s has %s", name, m.Status)
	}
	return m, nil
}
