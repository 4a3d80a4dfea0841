package flows

import (
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Messages that are not rows are volatile: they are in the memory of one node at a time.

const (
	// maxMemory is what a node's volatile messages may take together, with overhead for each.
	maxMemory, overhead = 256 << 20, 512
	// replaceAfter is the wait before a message that a peer did not take goes elsewhere.
	replaceAfter = 100 * time.Millisecond
)

// memory is under the engine's lock.
type memory struct {
	jobs       map[*job]struct{}
	bytes      int
	parked     []*job // no node serves them
	gatherings map[uint64]gathering
	congestion
}

func (m *memory) init() {
	m.jobs, m.gatherings = map[*job]struct{}{}, map[uint64]gathering{}
	m.loads, m.waiting = map[string]*load{}, map[string][]*admission{}
}

// hold takes an envelope into memory, if there is room.
func (e *Engine) hold(envelope *flowpb.Envelope, size int) (*job, error) {
	if e.memory.bytes+size+overhead > maxMemory {
		return nil, fault.Full.New("node %s has %d bytes of non-persistent messages, which is its limit", e.cfg.Node, e.memory.bytes)
	}
	j := &job{envelope: envelope, class: classOf(envelope.GetInteractive()), trace: envelope.GetTrace(), since: time.Now()}
	e.memory.jobs[j] = struct{}{}
	e.charge(j, size+overhead)
	return j, nil
}

func (e *Engine) release(j *job) {
	delete(e.memory.jobs, j)
	e.charge(j, -j.size)
}

// route sends an output that is not stored.
func (e *Engine) route(out flowing.Output) {
	switch j, err := e.hold(out.Envelope, out.Size); {
	case err != nil:
		e.abandon(out.Envelope, err)
	case out.Delay > 0 && out.Envelope.GetGathering() != nil:
		e.awaitParts(j, out.Delay)
	case out.Delay > 0:
		e.later(out.Delay, func() { e.forward(j) })
	default:
		e.forward(j)
	}
}

// forward sends a volatile message to wherever its address leads.
func (e *Engine) forward(j *job) {
	switch to := j.envelope.GetTo(); to.GetSort() {
	case flowpb.Address_STAGE:
		e.place(j, true)
	case flowpb.Address_QUESTION:
		e.enqueue(j, e.stages[askQueue])
	case flowpb.Address_PART:
		if to.GetNode() == e.cfg.Node {
			e.takePart(j)
		} else {
			e.tellPort(to.GetNode(), j.envelope, func(error) { e.release(j) }) // it is then among the missing
		}
	default:
		e.tell(j.envelope, func(error) { e.release(j) })
	}
}

// place gives a message to its stage here or, if another node is better, there.
// One that a peer has just sent is not passed on for mere load.
func (e *Engine) place(j *job, spread bool) {
	to := j.envelope.GetTo()
	ep, servers := e.endpoints[to.GetName()], e.peers.serving[to.GetName()]
	if ep != nil && !ep.Topic && (e.serves(ep) || !ep.stopped && len(servers) == 0) {
		if int(to.GetStage()) >= len(ep.stages) {
			e.discard(j, fault.Invalid.New("endpoint %s has no stage %d on node %s", ep.Name, to.GetStage(), e.cfg.Node))
			return
		}
		s := ep.stages[to.GetStage()]
		if s.shared++; !spread || s.volatile[j.class].Len()+s.running[j.class] < ep.settings.Workers+s.ahead() || s.shared%(len(servers)+1) == 0 {
			e.enqueue(j, s)
			return
		}
	}
	if len(servers) == 0 {
		e.memory.parked = append(e.memory.parked, j)
		return
	}
	e.peers.turn++
	e.tellPort(servers[e.peers.turn%len(servers)].name, j.envelope, func(err error) {
		switch {
		case err == nil:
			e.release(j)
		case errors.Is(err, fault.Unreachable), errors.Is(err, fault.Closed), errors.Is(err, fault.UnknownName):
			e.later(replaceAfter, func() { e.place(j, true) })
		default:
			e.discard(j, err)
		}
	})
}

func (e *Engine) enqueue(j *job, s *stage) {
	j.stage = s
	s.volatile[j.class].Push(j)
	e.dispatch(s)
}

func (e *Engine) unpark() {
	parked := e.memory.parked
	e.memory.parked = nil
	for _, j := range parked {
		e.place(j, true)
	}
}

// replace places anew what waits for a stage that no longer serves.
func (e *Engine) replace(s *stage) {
	if s.endpoint.Topic || s.endpoint.builtIn() {
		return
	}
	var waiting []*job
	for c := range s.volatile {
		for s.volatile[c].Len() > 0 {
			waiting = append(waiting, s.volatile[c].Pop())
		}
	}
	for _, j := range waiting {
		e.place(j, true)
	}
}

// settleVolatile is what the database does for a row.
func (e *Engine) settleVolatile(r *result) {
	switch j := r.job; r.fate {
	case finished:
		e.release(j)
	case buried:
		e.release(j)
		e.bury(j.envelope, fault.HandlerFailed.New("%s", r.cause))
	case retried:
		j.failures++
		e.later(r.delay, func() {
			if j.stage.endpoint.stopped && !j.stage.endpoint.Topic {
				e.place(j, true)
			} else {
				e.enqueue(j, j.stage)
			}
		})
	case untried: // only when the node ends
	}
}

func (e *Engine) discard(j *job, cause error) {
	e.release(j)
	e.abandon(j.envelope, cause)
}

// abandon ends a flow whose volatile message cannot reach its stage.
func (e *Engine) abandon(envelope *flowpb.Envelope, cause error) {
	e.aside(func() {
		e.cfg.Logger.Error("a non-persistent message is dead", "trace", envelope.GetTrace(), "stage", flowing.Describe(envelope.GetTo()), "error", cause)
	})
	e.bury(envelope, cause)
	e.tellFailure(envelope, cause.Error())
}

// bury makes a dead letter of the node, addressed to the port so that it can be sent again.
func (e *Engine) bury(envelope *flowpb.Envelope, cause error) {
	dead := proto.CloneOf(envelope)
	dead.Deadline = 0
	e.port.post(&posting{
		message: dead, letter: hosting.Letter{From: envelope.GetFrom(), Attributes: map[string]string{"trace": envelope.GetTrace()}}, buried: cause,
	})
}
