package pipeline

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/piping"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// orphanTicks is how long a stage waits for the white pages to show its head.
const orphanTicks = 5

// stageSpec is a stage's place in its generation.
type stageSpec struct {
	Pipeline string
	Life     uint64 // the head's incarnation
	Step     pipeline.Step
	Floor    int
	From, To string
	// Inner says that To is a stage, and Replies that the pipeline's results are replies.
	Inner, Replies bool
}

// stage is the agent that runs one step of one generation.
type stage struct {
	Spec stageSpec

	Out outbox
	// Taken are the items that are held, and that the function has yet to see.
	Taken []*hosting.Letter
	// Last is the number of the last letter from the stage before.
	Last            uint64
	Items, Failures uint64
	Batch           batching
	Source          reading

	Timer    uint64
	Due      bool
	Orphaned int // ticks for which its head has been missing

	env   *Env  `rove:"-"`
	meter meter `rove:"-"`
	// It has given up on To, or on its function.
	forsaken, cancelled bool `rove:"-"`
}

func (s *stage) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		s.Out.To, s.Out.Inner = s.Spec.To, s.Spec.Inner
		ctx.Watch(s.Spec.Pipeline)
	case agent.Terminated:
		s.Due, s.Orphaned = true, orphanTicks
	case agent.Undeliverable: // a reply
		s.Failures++
	case agent.Response:
		s.Out.endAwait(ctx)
	case string:
		switch m {
		case impatient:
			s.Out.endAwait(ctx)
		case tick:
			s.Timer, s.Due = 0, true
		case wake:
			s.Batch.Due, s.Source.Resting = true, false
		}
	}
	return nil
}

func (s *stage) Work(p hosting.Post) (again bool) {
	if s.Items == 0 && s.meter.busy == 0 { // the wait for its generation's turn does not count
		s.meter.samples = s.meter.samples[:0]
	}
	if s.Due || len(s.meter.samples) == 0 {
		s.meter.sample(p.Now(), s.Items)
	}
	if s.Due && s.orphaned(p) {
		p.Stop()
		return false
	}
	if s.Due || s.forsaken {
		s.forsakeLostReceiver(p)
	}
	if s.Due = false; s.Timer == 0 {
		s.Timer = p.After(tickEvery, tick)
	}
	switch d := s.env.Catalog[s.Spec.Step.Stage]; {
	case s.env.Context.Err() != nil:
		return false
	case d == nil:
		if l := p.Peek(); l != nil {
			if verb, _ := signalOf(l); verb == pipelinepb.Signal_PROBE {
				p.Done(s.lacking(p))
			}
		}
		return false
	case d.Sort == piping.Source:
		return s.read(p, d)
	case d.Sort == piping.Batch:
		return s.gather(p, d)
	default:
		return s.apply(p, d)
	}
}

func (s *stage) lacking(p hosting.Post) error {
	return fault.UnknownKind.New("node %s has no stage %q", p.Node(), s.Spec.Step.Stage)
}

// orphaned reports whether the head that started the stage is gone. A watch alone
// would not do: a stage that starts afresh with its node may watch the head's next life.
func (s *stage) orphaned(p hosting.Post) bool {
	_, exists := p.Locate(s.Spec.Pipeline)
	if life, _ := p.Life(s.Spec.Pipeline); exists && (life == s.Spec.Life || life == 0) {
		s.Orphaned = 0
		return false
	}
	s.Orphaned++
	return s.Orphaned > orphanTicks
}

// take holds and returns the next item, or nil. It deals with signals on the way, but
// leaves a flush in the mailbox unless all items before it have been passed on.
func (s *stage) take(p hosting.Post, passed bool) *hosting.Letter {
	for l := p.Peek(); l != nil; l = p.Peek() {
		verb, _ := signalOf(l)
		if verb == pipelinepb.Signal_FLUSH && !passed {
			return nil
		}
		if l.From == s.Spec.From {
			s.Last = l.ID.Number
		}
		switch {
		case verb == pipelinepb.Signal_FLUSH:
			s.flush(p.Hold())
		case verb == pipelinepb.Signal_HURRY:
			s.Batch.Hurried = true
			p.Done(nil)
		case verb != pipelinepb.Signal_UNSPECIFIED:
			p.Done(nil)
		case l.From == s.Spec.From || strings.HasPrefix(l.From, names.System): // a node resends dead letters
			l.ID, l.Deadline = p.Hold(), 0
			return l
		default:
			p.Done(fault.Refused.New("%s takes items only from its pipeline; send them to %s", p.Name(), s.Spec.Pipeline))
		}
	}
	return nil
}

// flush passes one on, and settles the tickets when all before it has left the pipeline.
func (s *stage) flush(tickets ...hosting.Ticket) {
	out := output{Settles: tickets, Await: s.Spec.To == ""}
	if s.Spec.Inner {
		out.Letter = signal(pipelinepb.Signal_FLUSH, mark{})
	}
	s.Out.Queue = append(s.Out.Queue, out)
}

func (s *stage) fail(p hosting.Post, l *hosting.Letter, err error) {
	s.Failures++
	p.Bury(l, fault.HandlerFailed.New("stage %q of pipeline %s: %v", s.Spec.Step.Stage, s.Spec.Pipeline, err))
	p.Settle(l.ID, nil)
}

func (s *stage) Outcome(p hosting.Post, to string, number uint64, err error) {
	if to == s.Out.To {
		s.Out.outcome(p, number, err)
	} else {
		s.Source.Marking = false
	}
}

func unpack(p hosting.Post, d *piping.Definition, l *hosting.Letter) (any, error) {
	item, err := p.Unpack(l)
	if err == nil && !d.Takes(reflect.TypeOf(item)) {
		err = fmt.Errorf("it takes %v, not %s", d.In, l.Type)
	}
	return item, err
}

// pack returns a result as a letter with the sender and options of the one that it came of.
func pack(p hosting.Post, result any, of *hosting.Letter) (*hosting.Letter, error) {
	packed, err := p.Pack(result)
	l := *of
	l.Type, l.Data = packed.Type, packed.Data
	return &l, err
}
