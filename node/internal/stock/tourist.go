package stock

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent"
)

// haltTimeout is how long a streamer has to say what it sent. Its answer comes
// behind all of that.
const haltTimeout = 10 * time.Second

// tourist goes from node to node, and counts the streams that follow it.
type tourist struct {
	// Senders are the streamers. Naming them exposes one of which nothing arrives.
	Senders []string
	// Stay is the time on each node; a second if 0.
	Stay time.Duration

	Moves   uint64
	Tallies map[uint64]*tally // by stream
	// Ended is set by the first request for a summary.
	Ended   bool
	Halting map[agent.ID]string
	Callers []agent.Caller
	Faults  []string
}

func (t *tourist) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case numbered:
		if t.Tallies[m.Stream] == nil && !slices.Contains(t.Senders, ctx.Sender()) {
			t.Senders = append(t.Senders, ctx.Sender())
		}
		t.tally(m.Stream).add(m.N)
	case agent.Started:
		t.Tallies, t.Halting = map[uint64]*tally{}, map[agent.ID]string{}
		ctx.After(cmp.Or(t.Stay, time.Second), tick{})
		ctx.After(time.Second, report{})
	case agent.Moved:
		t.Moves++
	case agent.MoveFailed:
		if !t.Ended {
			ctx.Logger().Warn("a move failed; the tour goes on", "error", m.Err)
		}
	case tick:
		if !t.Ended {
			moveOn(ctx)
			ctx.After(cmp.Or(t.Stay, time.Second), tick{})
		}
	case report:
		if !t.Ended {
			say(fmt.Sprintf("%s is on %s after %d moves, and has counted %d", ctx.Name(), ctx.Node(), t.Moves, scoreOf(t.Tallies).handled))
			ctx.After(time.Second, report{})
		}
	case summarize:
		t.Callers = append(t.Callers, ctx.Caller())
		t.end(ctx)
		return t.answer(ctx)
	case agent.Response:
		t.noteHalt(m)
		return t.answer(ctx)
	case agent.Unreachable:
		for id, sender := range t.Halting {
			if sender == m.Name && ctx.Cancel(id) {
				t.noteHalt(agent.Response{ID: id, Err: fmt.Errorf("its node %s is unreachable", m.Node)})
			}
		}
		return t.answer(ctx)
	}
	return nil
}

func (t *tourist) tally(stream uint64) *tally {
	if t.Tallies[stream] == nil {
		t.Tallies[stream] = new(tally)
	}
	return t.Tallies[stream]
}

func moveOn(ctx *agent.Context) {
	if nodes := ctx.Nodes(); len(nodes) > 0 {
		ctx.MoveTo(nodes[(slices.Index(nodes, ctx.Node())+1)%len(nodes)])
	}
}

func (t *tourist) end(ctx *agent.Context) {
	if t.Ended {
		return
	}
	t.Ended = true
	for _, sender := range t.Senders {
		if id, err := ctx.Request(sender, halt{}, haltTimeout); err != nil {
			t.noteSilence(sender, err)
		} else {
			t.Halting[id] = sender
			ctx.Watch(sender)
		}
	}
}

func (t *tourist) noteHalt(r agent.Response) {
	if h, ok := r.Message.(halted); ok {
		t.tally(h.Stream).Sent = h.Sent
	} else {
		t.noteSilence(t.Halting[r.ID], cmp.Or(r.Err, errors.New("it is no streamer")))
	}
	delete(t.Halting, r.ID)
}

func (t *tourist) noteSilence(sender string, cause error) {
	t.Faults = append(t.Faults, fmt.Sprintf("%s did not say what it sent: %v", sender, cause))
}

// answer gives the summary once every sender has been heard or given up on.
func (t *tourist) answer(ctx *agent.Context) error {
	if len(t.Halting) > 0 {
		return nil
	}
	s, faults := scoreOf(t.Tallies), slices.Clone(t.Faults)
	if !s.clean() {
		faults = append(faults, "what arrived is not what was sent")
	}
	var errs []error
	for _, caller := range t.Callers {
		errs = append(errs, ctx.ReplyTo(caller, Summary{s.String(), strings.Join(faults, "; ")}))
	}
	t.Callers = nil
	return errors.Join(errs...)
}
