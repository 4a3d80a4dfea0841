package pipeline

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/piping"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// head is the agent that bears a pipeline's name. It feeds one generation of stages
// at a time.
type head struct {
	Spec string

	Life          uint64 // its incarnation
	Current, Next *generation
	Unfit         *generation // the last that could not start
	Generations   uint64
	// Draining says that Next is ready, and that Current gets no more items.
	Draining bool
	Out      outbox

	// Seen is the Spec last looked at. Problem is why it does not run, and Refused
	// says that waiting will not help. Rest is the ticks until it is tried again.
	Seen, Problem string
	Refused       bool
	Rest          int

	Marks map[string]mark // by source
	Told  uint64          // the incarnation of the source that has been told to run

	Timer, Ticks uint64
	Due, Untidy  bool

	env      *Env   `rove:"-"`
	accepted string `rove:"-"` // the type of the last item that fitted
}

func (h *head) Receive(_ *agent.Context, msg any) error {
	switch m := msg.(type) {
	case string:
		if m == tick {
			h.Timer, h.Due = 0, true
		}
	case agent.Response:
		h.spawned(m)
	}
	return nil
}

func (h *head) Work(p hosting.Post) (again bool) {
	if h.Life == 0 {
		h.Life, _ = p.Life(p.Name())
	}
	if h.Life != 0 {
		h.arrange(p)
	}
	if h.Timer == 0 && h.Next == nil && h.Life != 0 {
		h.Timer = p.After(tickEvery, tick)
	} else if h.Timer == 0 {
		h.Timer = p.After(tickEvery/10, tick)
	}
	if h.Current == nil {
		return false
	}
	first := h.env.Catalog[h.Current.Plan.Stages[0].Stage]
	if h.Current.Sourced {
		return h.tendSource(p)
	}
	for range perWork {
		if !h.Out.pump(p) || h.Draining || !h.Out.admits(p, h.Current.Floor) {
			return false
		}
		l := p.Peek()
		if l == nil {
			return false
		}
		if err := h.admit(p, first, l); err != nil {
			p.Done(err)
			continue
		}
		l.Deadline, l.More = 0, false
		h.Out.add(p, []*hosting.Letter{l}, p.Hold())
	}
	return true
}

// admit leaves it to the stage if this node lacks the function, as it may after a move.
func (h *head) admit(p hosting.Post, first *piping.Definition, l *hosting.Letter) error {
	if l.Type == signalType {
		return fault.Refused.New("pipeline %s takes no signals", p.Name())
	}
	if first == nil || l.Type == h.accepted {
		return nil
	}
	if item, err := p.Unpack(l); err != nil {
		return fault.Invalid.New("pipeline %s takes %v, and cannot read this %s: %v", p.Name(), first.In, l.Type, err)
	} else if !first.Takes(reflect.TypeOf(item)) {
		return fault.Invalid.New("pipeline %s takes %v, not %s", p.Name(), first.In, l.Type)
	}
	h.accepted = l.Type
	return nil
}

// tendSource keeps the source's marks, and gives each of its incarnations the latest.
func (h *head) tendSource(p hosting.Post) (again bool) {
	source := h.Current.Plan.Stages[0].Stage
	for n := 0; p.Peek() != nil; n++ {
		if n == perWork {
			return true
		}
		if verb, at := signalOf(p.Peek()); verb == pipelinepb.Signal_MARK && p.Peek().From == h.Out.To {
			h.Marks[source] = at
			p.Done(nil)
		} else {
			p.Done(fault.Refused.New("pipeline %s takes no items: it has the source %q", p.Name(), source))
		}
	}
	if life, _ := p.Life(h.Out.To); !h.Draining && (h.Told == 0 || life != 0 && life != h.Told) {
		h.Told = max(life, 1)
		h.Out.Queue = append(h.Out.Queue, output{Letter: signal(pipelinepb.Signal_RUN, h.Marks[source])})
	}
	h.Out.pump(p)
	return false
}

func (h *head) Outcome(p hosting.Post, to string, number uint64, err error) {
	if to == h.Out.To {
		h.Out.outcome(p, number, err)
	} else if h.Next != nil {
		h.probed(p, to, err)
	}
}

func (h *head) Command(p hosting.Post, _ []byte, answer func([]byte, error)) {
	r := &pipelinepb.Report{
		Version: reportVersion, Node: p.Node(), State: string(h.state()), Spec: h.Seen, Problem: h.Problem, Refused: h.Refused,
		Forwarded: h.Out.Forwarded, Outstanding: uint64(len(h.Out.Queue)),
	}
	if g := h.Current; g != nil {
		r.Generation, r.To = g.Number, g.Plan.To
		for i, step := range g.Plan.Stages {
			r.Stages = append(r.Stages, &pipelinepb.Place{Agent: g.Places[i].Agent, Stage: step.Stage, Workers: uint32(max(step.Workers, 1))})
		}
	}
	if h.Draining {
		r.Problem = fmt.Sprintf("waiting for generation %d to empty", h.Current.Number)
	}
	answer(proto.Marshal(r))
}

func (h *head) state() pipeline.State {
	switch {
	case h.Current == nil && h.Refused:
		return pipeline.Failed
	case h.Current == nil:
		return pipeline.Starting
	case h.Next != nil && !h.Refused || h.Spec != h.Seen:
		return pipeline.Changing
	case h.Marks[h.Current.Plan.Stages[0].Stage].Ended:
		return pipeline.Ended
	}
	return pipeline.Running
}
