package sim

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
)

const orderTime = 4 * time.Second

// disturb injects one fault or operation.
func (w *world) disturb() {
	m := w.machine()
	l := m.life
	if l == nil {
		if !m.forgotten && w.chance(70) {
			w.boot(m)
		} else {
			w.forget(m)
		}
		return
	}
	switch n := w.rand.IntN(100); {
	case n < 14 && len(w.durables) > 0:
		w.disturbDurables(l)
	case n < 40:
		w.move(l)
	case n < 46:
		w.strike(m)
	case n < 56:
		w.heal()
	case n < 68:
		w.changeWeather()
	case n < 78:
		name := guests[w.rand.IntN(len(guests))]
		w.books.name(name).mayOverlap = true // it may be spawned on both sides of a partition
		l.host.Spawn(name, "worker", hosting.SpawnOptions{Node: w.machine().name, Restart: name == guests[1]}, orderTime, w.order(l, "spawn", name))
	case n < 85:
		name := guests[w.rand.IntN(len(guests))]
		l.host.Stop(name, false, orderTime, w.order(l, "stop", name))
	case n < 90:
		name := w.agent()
		l.host.Restart(name, orderTime, w.order(l, "restart in place", name))
	case n < 97 && !w.forgetting:
		l.drainAsked = true
		l.host.Drain(m.name, orderTime, w.order(l, "drain", m.name))
		w.strikeSoon(w.machine(), 25)
	case !w.forgetting && l.started:
		w.inject("shutdown", m.name)
		l.shutDown()
	}
}

func (w *world) disturbDurables(l *life) {
	switch n := w.rand.IntN(10); {
	case n < 2:
		w.takeDatabaseAway()
	case n < 7:
		l.host.Spawn(durableGuest, "worker", hosting.SpawnOptions{Node: w.machine().name, Durable: true}, orderTime, w.order(l, "spawn", durableGuest))
	default:
		name := []string{durableGuest, onDemand[1]}[w.rand.IntN(2)]
		l.host.Stop(name, false, orderTime, w.order(l, "stop", name))
	}
}

// order returns the callback of an operation, which must be called exactly once.
func (w *world) order(l *life, what string, args ...any) func(error) {
	w.inject(what, append(args, "at", l.name)...)
	ended := false
	l.AfterFunc(orderTime+4*time.Second, func() {
		if !ended {
			w.failf("%s %v never ended", what, args)
		}
	})
	return func(err error) {
		if w.tracef("%s %v: %v", what, args, err); ended {
			w.failf("%s %v ended twice", what, args)
		} else if ended = true; err == nil {
			w.counts[what+" done"]++
		}
	}
}

// move aims faults at the few milliseconds that a move takes.
func (w *world) move(l *life) {
	name, to := w.agent(), w.machine()
	l.host.Move(name, to.name, orderTime, w.order(l, "move", name, to.name))
	if e, ok := l.pages.Lookup(name); ok && e.Node != to.name {
		w.strikeSoon(w.named(e.Node), 14)
		w.strikeSoon(to, 14)
	}
}

func (w *world) strikeSoon(m *machine, percent int) {
	if w.chance(percent) {
		w.clock.AfterFunc(w.upTo(7*time.Millisecond), func() { w.strike(m) })
	}
}

func (w *world) strike(m *machine) {
	l := m.life
	if l == nil || w.calm || w.forgetting {
		return
	}
	switch n := w.rand.IntN(10); {
	case n < 5:
		w.inject("crash", m.name)
		if l.end(true); w.chance(50) {
			w.clock.AfterFunc(w.upTo(50*time.Millisecond), func() { w.bootUnlessForgotten(m) })
		}
	case n < 8:
		w.inject("partition", m.name)
		m.side = 1 + w.rand.IntN(2)
	default:
		w.inject("freeze", m.name)
		l.frozenUntil = w.clock.Now().Add(w.upTo(2 * time.Second))
	}
}

func (w *world) heal() {
	w.inject("heal")
	for _, m := range w.machines {
		m.side = 0
	}
}

// forget is an operator's word that a node is gone, so it is given only when
// that is true and the rest of the society is whole.
func (w *world) forget(m *machine) {
	var at *life
	for _, other := range w.machines {
		if other != m && (other.life == nil || other.life.drainAsked) {
			return
		} else if other != m {
			at = other.life
		}
	}
	if m.forgotten || w.forgetting || !w.agreed() {
		return
	}
	m.forgotten, w.forgetting = true, true
	for _, d := range w.declared {
		// An agent whose every trace ended with its nodes waits for its home's next start.
		w.books.name(d.Name).mayVanish = w.books.name(d.Name).mayVanish || !w.known(d.Name)
	}
	var try func()
	try = func() {
		done := w.order(at, "forget", m.name)
		at.host.Forget(m.name, orderTime, func(err error) {
			if done(err); isAny(err, agent.ErrTimeout, agent.ErrUnreachable) {
				try()
			} else {
				w.forgetting = false
			}
		})
	}
	try()
}

func (w *world) known(name string) bool {
	return !slices.ContainsFunc(w.machines, func(m *machine) bool {
		if m.life == nil {
			return false
		}
		_, bound := m.life.pages.Lookup(name)
		return !bound
	}) || len(w.books.name(name).copies) == 0
}

// othersUp reports whether a forgotten node that returned now would hear of it.
func (w *world) othersUp(but *machine) bool {
	return !slices.ContainsFunc(w.machines, func(m *machine) bool { return m != but && m.life == nil && !m.forgotten })
}
