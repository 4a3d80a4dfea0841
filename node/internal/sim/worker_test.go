package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/hosting"
)

type tick struct{}

// note is the message whose fate the books follow.
type note struct {
	ID                 int // in the books, and so in the order sent
	Poison, Panic, Ask bool
	Padding            string
}

var padding = string(make([]byte, 1<<10))

// worker sends notes at random, and checks each promise that it can see.
type worker struct {
	Life    int // in the books
	Handled int
	Deed    int // of a durable one
	Timer   agent.ID
	Waiting []agent.ID // requests and flushes

	w        *world  `rove:"-"`
	copy     *copyOf `rove:"-"`
	released bool    `rove:"-"`
}

// kinds returns the one kind, whose values know their world and are known to their node.
func (l *life) kinds() map[string]*hosting.Definition {
	own := *hosting.DefinitionOf(hosting.Kind(workerKind))
	own.New = func() any {
		l.values = append(l.values, &worker{w: l.w})
		return l.values[len(l.values)-1]
	}
	return map[string]*hosting.Definition{"worker": &own}
}

var (
	workerKind     = agent.NewKind[worker]("worker")
	workerTypes, _ = codec.NewRegistry(tick{}, note{}, news{}, boom{})
)

func (a *worker) Receive(ctx *agent.Context, msg any) error {
	w := a.w
	if w.log != nil {
		if n, ok := msg.(note); ok {
			n.Padding = ""
			w.tracef("%s@%s life %d: %+v", ctx.Name(), ctx.Node(), a.Life, n)
		} else if msg != (tick{}) {
			w.tracef("%s@%s life %d: %T %.200v", ctx.Name(), ctx.Node(), a.Life, msg, msg)
		}
	}
	if isDurable(ctx.Name()) {
		a.checkInDurably(ctx, msg)
	} else {
		a.checkIn(ctx, msg)
	}
	life := a.Life
	switch m := msg.(type) {
	case agent.Started:
		a.subscribe(ctx)
		a.Timer = ctx.After(w.upTo(100*time.Millisecond), tick{})
	case tick:
		if a.Timer = 0; !w.calm {
			a.act(ctx)
			wait := w.upTo(200 * time.Millisecond)
			if slices.Contains(onDemand, ctx.Name()) && w.chance(30) {
				wait += 2500 * time.Millisecond // long enough to be put away
			}
			a.Timer = ctx.After(wait, tick{})
		}
	case news:
		a.record(func() { w.read(m, life) })
	case boom:
		a.panicHalfWay(ctx)
	case note:
		if !w.books.notes[m.ID].sent {
			w.failf("%s got note %d before its sender had committed it", ctx.Name(), m.ID)
		}
		if m.Panic {
			a.panicHalfWay(ctx)
		}
		a.record(func() { w.handled(m.ID, life) })
		if m.Poison {
			return errors.New("poison")
		} else if m.Ask {
			_ = ctx.Reply(m.ID)
		}
	case agent.Undeliverable:
		if n, ok := m.Message.(note); ok {
			a.record(func() { w.returned(n.ID, m.Err) })
		}
	case agent.Response:
		if !slices.Contains(a.Waiting, m.ID) {
			w.failf("%s got a response that it did not wait for: %+v", ctx.Name(), m)
		}
		a.Waiting = slices.DeleteFunc(a.Waiting, func(id agent.ID) bool { return id == m.ID })
	case agent.Moved:
		w.counts["moved"]++
	}
	open := len(a.Waiting) + int(min(a.Timer, 1))
	a.record(func() { w.books.lives[life].open = open })
	return nil
}

func (a *worker) act(ctx *agent.Context) {
	w, to := a.w, a.w.agent()
	switch n := w.rand.IntN(100); {
	case n < 6:
		ctx.MoveTo(w.machine().name)
	case n < 7 && slices.Contains(guests, ctx.Name()), n < 9 && (ctx.Name() == durableGuest || ctx.Name() == onDemand[1]):
		ctx.Stop()
	case n < 7 && isDurable(ctx.Name()):
		ctx.After(w.upTo(time.Millisecond), boom{})
	case n < 10:
		a.Waiting = append(a.Waiting, ctx.Flush())
	case n < 13:
		for _, msg := range ctx.Withdraw(to) {
			if taken, ok := msg.(note); ok {
				a.record(func() { w.returned(taken.ID, errWithdrawn) })
				a.Waiting = slices.DeleteFunc(a.Waiting, func(id agent.ID) bool { return id == w.books.notes[taken.ID].request })
			}
		}
	case n < 25:
		m := note{ID: len(w.books.notes), Ask: true, Poison: w.chance(10)}
		if id, err := ctx.Request(to, m, 1+w.upTo(2*time.Second)); err == nil {
			a.Waiting = append(a.Waiting, id)
			a.sent(to, m).request = id
		}
	case n < 28:
		for range 20 + 20*w.rand.IntN(2)*w.rand.IntN(3) {
			a.send(ctx, to, note{Padding: padding})
		}
	case n < 31:
		a.publish(ctx)
	default:
		for range 1 + w.rand.IntN(3) {
			a.send(ctx, to, note{Poison: w.chance(5), Panic: isDurable(to) && w.chance(2)})
		}
	}
}

func (a *worker) send(ctx *agent.Context, to string, m note) {
	w := a.w
	var options []agent.SendOption
	if w.chance(10) {
		options = append(options, agent.Timeout(w.upTo(time.Second)))
	}
	m.ID = len(w.books.notes)
	if err := ctx.Send(to, m, options...); err == nil {
		a.sent(to, m).timed = len(options) > 0
	} else if w.counts["full"]++; !errors.Is(err, agent.ErrFull) {
		w.failf("%s cannot send to %s: %v", ctx.Name(), to, err)
	}
}

// Release ends a copy. It is called for one that never ran, too.
func (a *worker) Release() {
	if a.released = true; a.copy != nil {
		a.copy.ended = true
	}
}
