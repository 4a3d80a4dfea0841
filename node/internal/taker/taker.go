package taker

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// quiet is how long a taker outlasts its work and its listening, to hand back what was
// on its way. The queue could not tell what became of that, and would charge an attempt.
// One that got nothing still had credit when it left, so it stays for longQuiet.
const quiet, longQuiet = 50 * time.Millisecond, 2 * time.Second

// The timers' messages.
const leaseOver, quietOver = "lease over", "quiet over"

// A queue charges no attempt for this class of error.
var errUnwanted = fault.Stopped.New("nobody waits for it here")

// Taker is the agent that takes one message from a queue, and holds it.
type Taker struct {
	name, queue string
	lease       time.Duration
	load        *Load
	// Whoever sets decided says whether the caller is served. If that is the agent, it sends on got.
	decided atomic.Bool
	got     chan delivery
	wake    atomic.Pointer[func()]

	// The agent's own.
	held            *hosting.Letter // without its data
	served          bool
	log             *slog.Logger
	bytes           int64
	timer, farewell uint64
	listens, unseen bool // unseen: every node knows that it no longer listens
}

type delivery struct {
	letter *hosting.Letter
	err    error
}

// dismiss reports whether it came before any delivery.
func (t *Taker) dismiss() bool {
	first := t.decided.CompareAndSwap(false, true)
	if wake := t.wake.Load(); wake != nil {
		(*wake)()
	}
	return first
}

func (t *Taker) deliver(d delivery) bool {
	first := t.decided.CompareAndSwap(false, true)
	if first {
		t.got <- d
	}
	return first
}

// Receive implements [agent.Agent].
func (t *Taker) Receive(ctx *agent.Context, msg any) (err error) {
	p, ok := hosting.HostOf((*hosting.Context)(ctx)).(hosting.Post)
	if !ok {
		return nil
	}
	switch m := msg.(type) {
	case agent.Started:
		t.listens, t.log = true, ctx.Logger()
		if err = p.AddInterest(hosting.Interest{Sort: agentpb.Interest_QUEUE, Name: t.queue, Amount: 1}); err == nil {
			_, err = p.Announce()
		}
		if err != nil {
			t.deliver(delivery{err: err})
		}
	case agent.Response:
		if uint64(m.ID) == t.farewell {
			t.unseen = true
			t.endIfIdle(p)
		}
	case string:
		if m == quietOver {
			p.Stop()
		} else if t.held != nil {
			t.settle(p, fault.Timeout.New("it was not acknowledged within its lease of %v", t.lease))
		}
	}
	return nil
}

// Work implements [hosting.Relay].
func (t *Taker) Work(p hosting.Post) (again bool) {
	if t.wake.Load() == nil {
		t.wake.Store(new(p.Wake))
	}
	l := p.Peek()
	if l != nil {
		t.take(p, l)
	}
	if t.listens && t.decided.Load() {
		t.listens = false
		p.DropInterest(agentpb.Interest_QUEUE, t.queue)
		var err error
		t.farewell, err = p.Announce()
		t.unseen = err != nil
		t.endIfIdle(p)
	}
	return l != nil
}

func (t *Taker) take(p hosting.Post, l *hosting.Letter) {
	if l.From != t.queue {
		p.Done(fault.Refused.New("%s takes only work from %s", t.name, t.queue))
		return
	}
	size, d := int64(len(l.Data)), delivery{letter: l}
	if all := t.load.bytes.Add(size); all > maxHeld && all > size {
		d = delivery{err: fault.Full.New("node %s holds %d bytes of work that is not acknowledged, and the limit is %d", p.Node(), all-size, maxHeld)}
	}
	if !t.deliver(d) || d.err != nil {
		t.load.bytes.Add(-size)
		p.Done(errUnwanted)
		return
	}
	t.held = &hosting.Letter{ID: p.Hold(), Caller: l.Caller, Request: l.Request, Encrypted: l.Encrypted}
	t.served, t.bytes, t.timer = true, size, p.After(t.lease, leaseOver)
}

func (t *Taker) settle(p hosting.Post, err error) {
	p.Cancel(t.timer)
	p.Settle(t.held.ID, err)
	p.Acknowledge()
	t.load.bytes.Add(-t.bytes)
	t.held, t.bytes = nil, 0
	t.endIfIdle(p)
}

func (t *Taker) endIfIdle(p hosting.Post) {
	switch {
	case !t.unseen || t.held != nil:
	case t.served:
		p.After(quiet, quietOver)
	default:
		p.After(longQuiet, quietOver)
	}
}

// Command implements [hosting.Relay].
func (t *Taker) Command(p hosting.Post, request []byte, answer func([]byte, error)) {
	var o Order
	err := json.Unmarshal(request, &o)
	if err == nil {
		err = t.obey(p, o)
	}
	answer(nil, err)
}

func (t *Taker) obey(p hosting.Post, o Order) error {
	if t.held == nil {
		return errSpent
	}
	switch o.Verb {
	case Finish:
		if err := t.reply(p, o); err != nil {
			return err
		}
		t.settle(p, nil)
	case Fail:
		t.settle(p, t.failure(p, o.Cause))
	case Extend:
		p.Cancel(t.timer)
		t.lease, t.timer = o.Lease, p.After(o.Lease, leaseOver)
	case giveBack:
		t.settle(p, errUnwanted)
	default:
		return fault.Invalid.New("a taker cannot %.20q", o.Verb)
	}
	return nil
}

// failure keeps a cause, which may quote an encrypted message, off the links.
func (t *Taker) failure(p hosting.Post, cause string) error {
	if !t.held.Encrypted {
		return fault.HandlerFailed.New("%s", cause)
	}
	t.log.Warn("a message that required encryption failed", "queue", t.queue, "error", fmt.Sprintf("%.1024s", cause))
	return fault.HandlerFailed.New("%s failed it; it required encryption, so the cause is in the log of node %s", t.name, p.Node())
}

func (t *Taker) reply(p hosting.Post, o Order) error {
	if o.ReplyType == "" {
		return nil
	}
	typ, err := p.Types().Find(o.ReplyType, nil)
	if err != nil {
		return err
	}
	msg, err := typ.FromJSON(o.Reply)
	if err != nil {
		return err
	}
	return p.Send(t.held.Caller, msg, &hosting.SendOptions{Answers: t.held.Request, Encrypted: t.held.Encrypted})
}

// Outcome implements [hosting.Relay]. A taker forwards nothing.
func (*Taker) Outcome(hosting.Post, string, uint64, error) {}

// Release implements [agent.Releaser].
func (t *Taker) Release() {
	t.deliver(delivery{err: fault.Closed.New("%s was stopped, or its node is shutting down", t.name)})
	t.load.bytes.Add(-t.bytes)
	t.load.takers.Add(-1)
}
