package host

import (
	"encoding/binary"

	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/proto/agentpb"
)

// An intent is the ledger's record of an open move. Both nodes keep one.

func intentKey(id uint64) string { return string(binary.BigEndian.AppendUint64(nil, id)) }

func dropIntent(id uint64) ledger.Change {
	return ledger.Change{Table: ledger.Intents, Key: intentKey(id)}
}

func putIntent(i *agentpb.Intent) ledger.Change {
	return ledger.Change{Table: ledger.Intents, Key: intentKey(i.GetMove()), Record: i}
}

func (m *moveOut) intent() ledger.Change {
	return putIntent(&agentpb.Intent{
		Move: m.id, Agent: m.agent(), Peer: m.target, PeerRun: m.targetRun, Outgoing: true, Committed: m.step == settling,
	})
}

func (m *moveIn) intent() ledger.Change {
	if m.record == nil {
		m.record = m.agent.record()
	}
	return putIntent(&agentpb.Intent{Move: m.id, Agent: m.record, Peer: m.source, PeerRun: m.sourceRun, Committed: m.step == committed})
}

func (h *Host) recoverMoves(intents []*agentpb.Intent, forgotten bool) (handedOff map[string]bool) {
	handedOff = map[string]bool{}
	for _, i := range intents {
		t, now := h.tenantOf(i.GetAgent()), h.cfg.Clock.Now()
		if forgotten {
			h.journal.write(nil, dropIntent(i.GetMove()))
			continue
		}
		if h.roster.entries.Get(i.GetPeer()) == nil {
			h.enrolUnseen(i.GetPeer(), i.GetPeerRun(), 0)
		}
		if !i.GetOutgoing() {
			m := &moveIn{id: i.GetMove(), agent: t, source: i.GetPeer(), sourceRun: i.GetPeerRun(), step: committed, began: now}
			if h.incoming.Put(m.id, m); !i.GetCommitted() {
				m.step = orphaned
				h.arriving.Put(t.name, m)
			}
			continue
		}
		m := &moveOut{id: i.GetMove(), next: t, target: i.GetPeer(), targetRun: i.GetPeerRun(), step: inDoubt, began: now}
		if h.outgoing.Put(m.id, m); i.GetCommitted() {
			m.step, m.stored, handedOff[t.name] = settling, true, true
			if h.reserved.Get(t.name) == nil {
				h.cfg.Pages.HandOff(t.binding(m.target, m.targetRun, 0), m.id)
			}
		} else if !h.stoppedElsewhere(&t) {
			t.epoch--
			h.reserve(t, doubtful, nil)
		}
	}
	return handedOff
}
