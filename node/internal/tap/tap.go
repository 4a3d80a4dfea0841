// Package tap is the agent that subscribes for a caller outside any agent. It is a
// relay, so it never waits for that caller, and takes messages of any type.
package tap

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

const (
	// It takes no more mail while the caller has so much to handle.
	maxLetters, maxBytes = 64, 1 << 20
	// At its end it discards what is on its way, which would otherwise return to the
	// publishers as undeliverable: until none has come for quiet, and at most for linger.
	quiet, linger = 20 * time.Millisecond, 2 * time.Second
)

// Tap passes the letters of one subscription to one caller.
type Tap struct {
	// Letters are in order. The caller says [Tap.Handled] after each.
	Letters chan *hosting.Letter
	// Holds is closed once every live node knows the subscription, and Gone when the agent has ended.
	Holds, Gone chan struct{}

	wanted  context.Context
	pattern string
	options []agent.SubscribeOption
	handled atomic.Int64 // and not yet settled
	wake    atomic.Pointer[func()]

	// The agent's own.
	held             []held
	bytes            int
	announced        agent.ID
	leaving, stirred bool
}

type held struct {
	ticket hosting.Ticket
	bytes  int
}

// The timers' messages.
const lookAgain, overdue = "look again", "overdue"

// New returns a tap that ends with ctx. The pattern and the options must be valid.
func New(ctx context.Context, pattern string, options ...agent.SubscribeOption) *Tap {
	t := &Tap{
		Letters: make(chan *hosting.Letter, maxLetters), Holds: make(chan struct{}), Gone: make(chan struct{}),
		wanted: ctx, pattern: pattern, options: options,
	}
	context.AfterFunc(ctx, t.stir)
	return t
}

// Handled acknowledges the oldest letter.
func (t *Tap) Handled() {
	t.handled.Add(1)
	t.stir()
}

func (t *Tap) stir() {
	if wake := t.wake.Load(); wake != nil {
		(*wake)()
	}
}

// Receive implements [agent.Agent].
func (t *Tap) Receive(ctx *agent.Context, msg any) (err error) {
	switch m := msg.(type) {
	case agent.Started:
		if err = ctx.Subscribe(t.pattern, t.options...); err == nil {
			t.announced, err = ctx.Announce()
		}
	case agent.Response:
		switch {
		case m.ID != t.announced:
		case t.leaving:
			ctx.After(quiet, lookAgain)
		case m.Err != nil: // a node has not answered, and will do so or be declared failed
			t.announced, err = ctx.Announce()
		default:
			close(t.Holds)
		}
	case string:
		if m == overdue || !t.stirred {
			ctx.Stop()
		}
		t.stirred = false
		ctx.After(quiet, lookAgain)
	}
	if err != nil {
		ctx.Stop()
	}
	return err
}

// Work implements [hosting.Relay].
func (t *Tap) Work(p hosting.Post) (again bool) {
	if t.wake.Load() == nil {
		t.wake.Store(new(p.Wake))
	}
	if !t.leaving && t.wanted.Err() != nil {
		t.leave(p)
	} else if !t.leaving {
		t.settle(p, int(t.handled.Swap(0)))
	}
	if len(t.held) == maxLetters || t.bytes >= maxBytes {
		return false
	}
	l := p.Peek()
	if l == nil {
		return false
	}
	if l.Topic == "" {
		p.Done(fault.Refused.New("%s takes only publications", p.Name()))
		return true
	}
	if l.Request != 0 { // so that a survey does not wait for it; if this fails, that has its time-out
		refusal := &agentpb.Outcome{Fault: fault.Encode(fault.NoSubscriber.New("it only listens"))}
		_ = p.Send(l.Caller, refusal, &hosting.SendOptions{Answers: l.Request})
	}
	if t.leaving {
		t.stirred = true
		p.Done(nil)
		return true
	}
	t.held, t.bytes = append(t.held, held{p.Hold(), len(l.Data)}), t.bytes+len(l.Data)
	t.Letters <- l
	return true
}

func (t *Tap) settle(p hosting.Post, letters int) {
	for _, h := range t.held[:letters] {
		p.Settle(h.ticket, nil)
		t.bytes -= h.bytes
	}
	t.held = t.held[letters:]
}

func (t *Tap) leave(p hosting.Post) {
	t.leaving = true
	t.settle(p, len(t.held))
	p.DropInterest(agentpb.Interest_PATTERN, t.pattern)
	id, _ := p.Announce() // without it, it stops when it is overdue
	t.announced = agent.ID(id)
	p.After(linger, overdue)
}

// Outcome implements [hosting.Relay]. A tap forwards nothing.
func (*Tap) Outcome(hosting.Post, string, uint64, error) {}

// Command implements [hosting.Relay].
func (*Tap) Command(_ hosting.Post, _ []byte, answer func([]byte, error)) {
	answer(nil, fault.Refused.New("a tap takes no commands"))
}

// Release implements [agent.Releaser].
func (t *Tap) Release() { close(t.Gone) }
