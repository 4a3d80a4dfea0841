package host

import (
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Concurrent moves go through their steps in waves. So while several are open, a
// step waits for the control agent's present tasks, and like ones share a message.
const waveMoves, waveBytes = 256, 32 << 10

// wave is the message that has yet to be sent, if step is set.
type wave struct {
	node    string
	step    *agentpb.MoveStep
	options *hosting.SendOptions
	bytes   int
}

func (h *Host) sendStep(node string, id uint64, step agentpb.MoveStep_Step, with *agentpb.MoveStep, o *hosting.SendOptions) {
	w, size := &h.wave, stepSize(with)
	if o != nil && o.Encrypted {
		size = waveBytes // so that it shares no message
	}
	if w.takes(node, step, with, size) {
		w.add(id, with, size)
		return
	}
	h.sendWave()
	first := &agentpb.MoveStep{
		Step: step, Move: id, Run: h.cfg.Run, Agent: with.GetAgent(), TargetRun: with.GetTargetRun(), Snapshot: with.GetSnapshot(),
		Fault: with.GetFault(), Version: with.GetVersion(), Incarnation: with.GetIncarnation(),
	}
	if *w = (wave{node, first, o, size}); h.outgoing.Len()+h.incoming.Len() > 1 {
		h.do(h.sendWave)
	} else {
		h.sendWave()
	}
}

// stepSize is about how many bytes a step adds, or all of waveBytes if that is hard to say.
func stepSize(s *agentpb.MoveStep) int {
	snapshot := s.GetSnapshot()
	if s.GetFault() != nil || s.GetIncarnation() != 0 || len(snapshot.GetPending())+len(snapshot.GetWatches()) > 0 {
		return waveBytes
	}
	return len(s.GetAgent().GetSpec()) + len(snapshot.GetState()) + len(snapshot.GetEndpoint())
}

func (w *wave) takes(node string, step agentpb.MoveStep_Step, with *agentpb.MoveStep, size int) bool {
	return w.step != nil && w.node == node && w.step.GetStep() == step && w.bytes+size < waveBytes && 1+len(w.step.GetMoreMoves()) < waveMoves &&
		w.step.GetTargetRun() == with.GetTargetRun() && w.step.GetVersion() == with.GetVersion()
}

func (w *wave) add(id uint64, with *agentpb.MoveStep, size int) {
	s := w.step
	s.MoreMoves, w.bytes = append(s.MoreMoves, id), w.bytes+size
	if with.GetAgent() != nil {
		s.MoreAgents = append(s.MoreAgents, with.GetAgent())
	}
	if with.GetSnapshot() != nil {
		s.MoreSnapshots = append(s.MoreSnapshots, with.GetSnapshot())
	}
}

// sendWave must come before anything else that the control agent sends, which
// would otherwise overtake these steps.
func (h *Host) sendWave() {
	w := h.wave
	if h.wave = (wave{}); w.step == nil {
		return
	}
	if err := h.control.Send(controlName(w.node), w.step, w.options); err != nil {
		h.complain("cannot send a step of a move", "peer", w.node, "error", err)
	}
}

func (h *Host) receiveSteps(from string, s *agentpb.MoveStep) {
	if len(s.GetMoreMoves()) == 0 {
		h.receiveStep(from, s)
		return
	}
	h.cfg.Pages.Together(func() {
		h.receiveStep(from, s)
		for i, id := range s.GetMoreMoves() {
			s.Move, s.Agent, s.Snapshot = id, nth(s.GetMoreAgents(), i), nth(s.GetMoreSnapshots(), i)
			h.receiveStep(from, s)
		}
	})
}

func nth[T any](list []*T, i int) *T {
	if i >= len(list) {
		return nil
	}
	return list[i]
}

func (h *Host) receiveStep(from string, s *agentpb.MoveStep) {
	switch s.GetStep() {
	case agentpb.MoveStep_OFFER, agentpb.MoveStep_PREPARE, agentpb.MoveStep_COMMIT,
		agentpb.MoveStep_SETTLE, agentpb.MoveStep_DROP, agentpb.MoveStep_ABORT:
		h.stepFromSource(from, s)
	case agentpb.MoveStep_TAKE:
		h.takeRow(from, s)
	default:
		h.stepFromTarget(from, s)
	}
}
