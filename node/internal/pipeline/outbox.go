package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// outbox is what a head or a stage has for the next hop, until that has acknowledged it.
type outbox struct {
	// To is empty if results are replies. Inner says that it is a stage of the pipeline.
	To    string
	Inner bool
	// Queue is in order. Those before Next have been forwarded.
	Queue []output
	Next  int

	Forwarded, Failures uint64
	Retry               uint64 // the timer
	// Flush and Patience end the wait of an output with Await.
	Flush, Patience uint64
	// Passed is the latest mark whose turn has come, until somebody takes it.
	Passed    *mark
	MarkBytes int

	intake intake `rove:"-"`
}

// output is a letter, and what follows once it and all before it have met their fate.
type output struct {
	Letter  *hosting.Letter // nil by then, if there was one
	Number  uint64          // 0 until it is forwarded
	Settles []hosting.Ticket
	Mark    *mark
	// Await is set while it waits for the replies before it to be delivered.
	Await bool
}

// add queues what came of some inputs.
func (o *outbox) add(p hosting.Post, results []*hosting.Letter, inputs ...hosting.Ticket) {
	if len(results) == 0 {
		settle(p, inputs)
		return
	}
	for _, l := range results {
		o.Queue = append(o.Queue, output{Letter: l})
	}
	o.Queue[len(o.Queue)-1].Settles = inputs
}

// note puts a mark behind all that is queued. If the marks that wait are large
// already, it takes the place of the last.
func (o *outbox) note(at mark) {
	if len(o.Queue) == 0 {
		o.Passed = &at
		return
	}
	for i := len(o.Queue) - 1; i >= 0 && o.MarkBytes > maxKept; i-- {
		if o.dropMark(&o.Queue[i]) != nil {
			break
		}
	}
	last := &o.Queue[len(o.Queue)-1]
	o.dropMark(last)
	last.Mark, o.MarkBytes = &at, o.MarkBytes+len(at.Position)
}

func (o *outbox) dropMark(out *output) (at *mark) {
	if at, out.Mark = out.Mark, nil; at != nil {
		o.MarkBytes -= len(at.Position)
	}
	return at
}

// pump forwards what it can, and reports whether there is room for more.
func (o *outbox) pump(p hosting.Post) (room bool) {
	defer o.retire(p)
	for ; o.Next < len(o.Queue); o.Next++ {
		out := &o.Queue[o.Next]
		if out.Await && o.Flush == 0 {
			o.Flush, o.Patience = p.Flush(), p.After(replyPatience, impatient)
		}
		if out.Letter == nil || out.Number != 0 {
			continue
		}
		if p.Paused() {
			return false
		}
		switch err := o.send(p, out); {
		case errors.Is(err, fault.Full):
			p.Cancel(o.Retry)
			o.Retry = p.After(restBriefly, retry)
			return false
		case err != nil:
			o.fail(p, out, err)
		}
	}
	return !p.Paused()
}

// admits reports whether another item may enter the pipeline.
func (o *outbox) admits(p hosting.Post, floor int) bool {
	return o.intake.allows(p.Now(), len(o.Queue), floor)
}

func (o *outbox) send(p hosting.Post, out *output) (err error) {
	l := out.Letter
	if !o.Inner && l.HasPassed(o.To) {
		return fault.Invalid.New("the item would go round in a circle, through %s again", o.To)
	}
	if o.To != "" {
		if out.Number, err = p.Forward(o.To, l); err == nil {
			o.Forwarded = out.Number
		}
		return err
	}
	// A reply is not waited for, since one caller that is gone would stop the pipeline for all.
	msg, err := p.Unpack(l)
	if err == nil {
		err = p.Send(l.Caller, msg, &hosting.SendOptions{Answers: l.Request, Encrypted: l.Encrypted, Attributes: l.Attributes})
	}
	if err == nil {
		out.Letter = nil
	}
	return err
}

// replyPatience is how long a change waits for replies, so that later ones do not overtake them.
const (
	replyPatience = 5 * time.Second
	impatient     = "impatient"
)

// endAwait lets the outputs go that wait for replies.
func (o *outbox) endAwait(ctx *agent.Context) {
	ctx.Cancel(agent.ID(o.Flush))
	ctx.Cancel(agent.ID(o.Patience))
	o.Flush, o.Patience = 0, 0
	for i := range o.Queue[:o.Next] {
		o.Queue[i].Await = false
	}
}

func (o *outbox) outcome(p hosting.Post, number uint64, err error) {
	i := slices.IndexFunc(o.Queue, func(out output) bool { return out.Number == number })
	switch {
	case i < 0:
	case err == nil:
		o.Queue[i].Letter = nil
	case o.Inner && vanished(err):
		o.Queue[i].Number, o.Next = 0, min(o.Next, i)
	default:
		o.fail(p, &o.Queue[i], err)
	}
	o.retire(p)
}

func (o *outbox) fail(p hosting.Post, out *output, err error) {
	if l := out.Letter; l.Type != signalType {
		if l.To = o.To; o.To == "" {
			l.To = l.Caller
		}
		o.Failures++
		p.Bury(l, fmt.Errorf("from %s: %w", p.Name(), err))
	}
	out.Letter = nil
}

func (o *outbox) retire(p hosting.Post) {
	for len(o.Queue) > 0 && o.Queue[0].Letter == nil && !o.Queue[0].Await {
		settle(p, o.Queue[0].Settles)
		if at := o.dropMark(&o.Queue[0]); at != nil {
			o.Passed = at
		}
		o.Queue[0], o.intake.recent = output{}, o.intake.recent+1
		o.Queue, o.Next = o.Queue[1:], max(o.Next-1, 0)
	}
}

func settle(p hosting.Post, inputs []hosting.Ticket) {
	for _, t := range inputs {
		p.Settle(t, nil)
	}
}
