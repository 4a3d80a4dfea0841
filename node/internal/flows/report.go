package flows

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

const (
	// maxHistory is how many attempts a node remembers.
	maxHistory = 32_768
	// maxReported is how many of those, and of the messages that it holds, it reports for one trace id.
	maxReported = 1000
)

// history is a ring, under the engine's lock.
type history struct {
	hops []hop
	next int
}

type hop struct {
	id                    uint64
	trace, stage, failure string
	began                 int64
	took                  time.Duration
}

func (h *history) add(id uint64, began time.Time, a flow.Attempt) {
	added := hop{id: id, trace: a.TraceID, stage: a.Stage, began: began.UnixNano(), took: a.Took}
	if a.Err != nil {
		added.failure = strings.Clone(brief(a.Err.Error())) // and not all of a stack trace
	}
	if len(h.hops) < maxHistory {
		h.hops = append(h.hops, added)
		return
	}
	h.hops[h.next], h.next = added, (h.next+1)%maxHistory
}

// Report returns what the node knows of a flow and those begun inside it or, with
// no trace id, how its stages stand.
func (e *Engine) Report(trace string) *flowpb.Report {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := new(flowpb.Report)
	if trace == "" {
		for _, name := range slices.Sorted(maps.Keys(e.stages)) {
			r.Stages = append(r.Stages, e.stages[name].report())
		}
		r.Stages = append(r.Stages, e.reportParked()...)
		return r
	}
	for i := range e.history.hops {
		if h := &e.history.hops[(e.history.next+i)%len(e.history.hops)]; flowing.Descends(h.trace, trace) {
			r.Hops = append(r.Hops, &flowpb.Hop{
				Id: h.id, Stage: h.stage, Node: e.cfg.Node, Began: h.began, Took: int64(h.took), Trace: h.trace, Failure: h.failure,
			})
		}
	}
	r.Hops = r.GetHops()[max(0, len(r.GetHops())-maxReported):]
	for j := range e.memory.jobs {
		if flowing.Descends(j.trace, trace) && len(r.GetHeld()) < maxReported {
			r.Held = append(r.Held, &flowpb.Hop{
				Id: j.envelope.GetId(), Stage: flowing.Describe(j.envelope.GetTo()), Node: e.cfg.Node, Began: j.since.UnixNano(), Trace: j.trace,
			})
		}
	}
	return r
}

func (s *stage) report() *flowpb.StageReport {
	ep := s.endpoint
	r := &flowpb.StageReport{
		Name: s.name, Endpoint: ep.Name, Stopped: ep.stopped, Topic: ep.Topic,
		Workers: uint32(ep.settings.Workers), Reserved: uint32(ep.settings.Reserved), Running: uint32(s.running[ordinary] + s.running[interactive]),
		Handled: s.handled, Failed: s.failed, Dead: s.dead, Pace: int64(max(0, s.pace)),
	}
	for c := range s.volatile {
		if waiting := &s.volatile[c]; waiting.Len() > 0 {
			r.Waiting += uint32(waiting.Len())
			r.Oldest = max(r.GetOldest(), int64(time.Since((*waiting.At(0)).since)))
		}
	}
	return r
}
