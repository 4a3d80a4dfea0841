package host

import (
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// A move, as its target sees it. The target never decides: it runs the agent
// when it hears of the commit, drops it when the source says so, and otherwise
// waits, however long. It remembers a commit until the source has stored it too.
type inStep uint8

const (
	offered   inStep = iota
	restoring        // the kind's code is running
	prepared
	orphaned // this node has restarted since, and has no snapshot
	committed
)

type moveIn struct {
	id        uint64
	agent     tenant
	record    *agentpb.Tenant // of agent, or nil
	source    string
	sourceRun uint64
	step      inStep
	began     time.Time
	cell      *cell
	wish      bool // the agent has asked to move on
}

func (h *Host) stepFromSource(from string, s *agentpb.MoveStep) {
	id := s.GetMove()
	m := h.incoming.Get(id)
	if m != nil && m.source != from {
		m = nil
	}
	switch step := s.GetStep(); {
	case step == agentpb.MoveStep_OFFER && m == nil:
		h.consider(from, s)
	case step == agentpb.MoveStep_PREPARE && m != nil && m.step == offered:
		h.restore(m, s.GetSnapshot())
	case step == agentpb.MoveStep_OFFER, step == agentpb.MoveStep_PREPARE:
		h.refuse(from, id, fault.Refused.New("%s has restarted, or is shutting down", h.cfg.Node))
	case step == agentpb.MoveStep_COMMIT:
		h.arrive(m)
	case step == agentpb.MoveStep_SETTLE:
		h.arrive(m)
		h.journal.write(func() {
			h.drop(m)
			h.sendStep(from, id, agentpb.MoveStep_SETTLED, &agentpb.MoveStep{Version: h.cfg.Pages.Version()}, nil)
		})
	case step == agentpb.MoveStep_ABORT && m != nil && m.step == committed:
		h.sendStep(from, id, agentpb.MoveStep_TAKEN, nil, nil)
	case step == agentpb.MoveStep_ABORT:
		h.drop(m)
		h.sendStep(from, id, agentpb.MoveStep_ABORTED, nil, nil)
	default:
		h.drop(m)
	}
}

func (h *Host) refuse(source string, id uint64, cause error) {
	h.sendStep(source, id, agentpb.MoveStep_REFUSED, &agentpb.MoveStep{Fault: fault.Encode(cause)}, nil)
}

func (h *Host) consider(from string, s *agentpb.MoveStep) {
	m := &moveIn{id: s.GetMove(), agent: h.tenantOf(s.GetAgent()), record: s.GetAgent(), source: from, sourceRun: s.GetRun(), began: h.cfg.Clock.Now()}
	source, err := h.peer(from)
	switch {
	case err != nil:
	case source.Run != m.sourceRun || s.GetTargetRun() != h.cfg.Run || h.incoming.Get(m.id) != nil:
		err = fault.Refused.New("%s or %s has restarted", from, h.cfg.Node)
	case h.cells.Get(m.agent.name) != nil:
		err = fault.Refused.New("%s runs another agent of that name", h.cfg.Node)
	default:
		err = h.welcomes(&m.agent)
	}
	if err != nil {
		h.refuse(from, m.id, err)
		return
	}
	h.incoming.Put(m.id, m)
	h.arriving.Put(m.agent.name, m)
	h.journal.write(func() { h.sendStep(from, m.id, agentpb.MoveStep_ACCEPTED, nil, nil) }, m.intent())
}

// restore runs on the new cell, so that a slow Restore holds up nothing else.
func (h *Host) restore(m *moveIn, snapshot *agentpb.Snapshot) {
	c := h.newCell(m.agent)
	m.step, m.wish = restoring, snapshot.GetNextNode() != ""
	c.post(func() {
		err := errRestoreExited
		defer h.do(func() {
			switch wanted := h.incoming.Get(m.id) == m; {
			case err != nil:
				c.post(c.discard)
				h.drop(m)
				h.refuse(m.source, m.id, err)
			case wanted:
				m.step, m.cell = prepared, c
				h.sendStep(m.source, m.id, agentpb.MoveStep_READY, nil, nil)
			default:
				c.vacate()
			}
		})
		err = c.restore(snapshot)
	})
}

// arrive acts on the news that a move is committed, however often it comes.
func (h *Host) arrive(m *moveIn) {
	if m == nil || m.step != prepared && m.step != orphaned {
		return
	}
	c := m.cell
	m.step, m.cell = committed, nil
	h.forgetArrival(m)
	h.journal.putOff()
	rival := h.cells.Get(m.agent.name)
	switch {
	case c == nil:
		h.startAgain(m.agent, nil)
	case rival != nil && h.binding(&rival.tenant, 0).Outranks(h.binding(&c.tenant, 0)):
		h.dismiss(c)
	default:
		c.post(func() {
			c.notices = append(c.notices, agent.Moved{From: m.source, To: h.cfg.Node})
			c.run()
		})
		h.install(c)
		h.report(News{Kind: Moved, Agent: c.name, From: m.source})
		h.journal.write(nil, hosted(&c.tenant))
		if h.checkRival(c); m.wish {
			h.fetchWish(c)
		}
	}
	h.journal.write(nil, m.intent())
}

func (h *Host) forgetArrival(m *moveIn) {
	if h.arriving.Get(m.agent.name) == m {
		h.arriving.Delete(m.agent.name)
	}
}

// drop forgets a move, and the copy that it prepared unless that has been run.
func (h *Host) drop(m *moveIn) {
	if m == nil || h.incoming.Get(m.id) != m {
		return
	}
	h.incoming.Delete(m.id)
	h.forgetArrival(m)
	h.journal.write(nil, dropIntent(m.id))
	if m.cell != nil {
		m.cell.vacate()
	}
	m.step, m.cell = offered, nil
}

// peerLost calls off the moves to a node that has failed, left or restarted.
func (h *Host) peerLost(peer cluster.Member) {
	for _, m := range h.outgoing.Values() {
		if m.target != peer.Name {
			continue
		}
		if !peer.Status.Live() {
			h.abort(m, fault.Unreachable.New("node %s has %s; it stays on %s", peer.Name, peer.Status, h.cfg.Node))
		} else if peer.Run != m.targetRun {
			h.abort(m, fault.Unreachable.New("node %s restarted; it stays on %s", peer.Name, h.cfg.Node))
		}
	}
}

// peerFound takes up the open moves with a node that is back, or newly met.
func (h *Host) peerFound(node string) {
	if !h.opened {
		return
	}
	if len(h.cfg.OnDemand) > 0 {
		h.teachRules(node)
	}
	h.db.compare(node, func() {})
	for _, m := range h.outgoing.All() {
		if m.target == node {
			h.remind(m)
		}
	}
	for _, m := range h.incoming.All() {
		if m.source == node {
			h.sendStep(node, m.id, agentpb.MoveStep_QUERY, nil, nil)
		}
	}
}

func (h *Host) movingWith(node string) bool {
	for _, m := range h.outgoing.All() {
		if m.target == node {
			return true
		}
	}
	for _, m := range h.incoming.All() {
		if m.source == node && m.step != committed {
			return true
		}
	}
	return false
}
