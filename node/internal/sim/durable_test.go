package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/vault"
)

// What a durable worker does may be undone, so it reaches the books only when the
// database stores it. Each deed names the one before, and the state names the last.
type deed struct {
	before int
	enter  func()
}

// The durable names that are not declared. Those with a 1 also stop.
var (
	durableGuest = "dg1"
	onDemand     = []string{"d/0", "d/1"}
	rules        = []host.OnDemand{{Prefix: "d/", Kind: "worker", Durable: true, Idle: 30 * time.Millisecond}}
)

func isDurable(name string) bool { return strings.HasPrefix(name, "d") }

// boom makes a durable worker panic.
type boom struct{}

// record enters something into the books, now or at the commit.
func (a *worker) record(enter func()) {
	if w := a.w; w.books.lives[a.Life].durable {
		w.books.deeds = append(w.books.deeds, deed{a.Deed, enter})
		a.Deed = len(w.books.deeds) - 1
	} else {
		enter()
	}
}

func (a *worker) checkInDurably(ctx *agent.Context, msg any) {
	w, name := a.w, ctx.Name()
	if _, first := msg.(agent.Started); first != (a.Life == 0) {
		w.failf("%s got %T in life %d", name, msg, a.Life)
	}
	if a.Life == 0 {
		life := &lifeBook{name: name, durable: true}
		a.Life, w.books.lives = len(w.books.lives), append(w.books.lives, life)
		a.record(func() {
			if w.books.name(name).stored != nil {
				w.failf("%s started afresh without a stop", name)
			}
			w.books.name(name).stored, life.born = life, true
		})
	}
	if _, last := msg.(agent.Stopping); last {
		life := w.books.lives[a.Life]
		a.record(func() { life.stopped, w.books.name(name).stored = true, nil })
		w.named(ctx.Node()).life.stopping[name] = a
	}
}

// panicHalfWay does things that must never be seen.
func (a *worker) panicHalfWay(ctx *agent.Context) {
	a.w.counts["panic"]++
	a.record(func() { a.w.failf("%s committed what a handler did before it panicked", ctx.Name()) })
	a.send(ctx, a.w.agent(), note{})
	panic("boom")
}

// commit enters a worker's deeds into the books.
func (w *world) commit(a *worker) {
	if a.Life == 0 {
		return
	}
	life := w.books.lives[a.Life]
	var fresh []func()
	for at := a.Deed; at != life.deed; at = w.books.deeds[at].before {
		if at == 0 {
			w.failf("%s stored a state that does not follow from its last commit", life.name)
			return
		}
		fresh = append(fresh, w.books.deeds[at].enter)
	}
	life.deed = a.Deed
	for _, enter := range slices.Backward(fresh) {
		enter()
	}
}

// connection is one run's way to the database. A call may fail before it takes
// effect, or after, or take effect some time after it has failed.
type connection struct {
	*vault.MemoryConn
	l *life
}

var errCut = errors.New("the connection was cut")

func attempt[T any](c connection, call func() (T, error)) (none T, err error) {
	w := c.l.w
	if !w.chance(w.weather.diskFaults) {
		return call()
	}
	w.inject("database error", c.l.name)
	switch w.rand.IntN(3) {
	case 0:
		_, _ = call()
	case 1:
		w.clock.AfterFunc(w.upTo(200*time.Millisecond), func() { _, _ = call() })
	}
	return none, errCut
}

func (c connection) Claim(by vault.Owner, claims []vault.Claim) ([]vault.Claimed, error) {
	return attempt(c, func() ([]vault.Claimed, error) {
		results, err := c.MemoryConn.Claim(by, claims)
		for i, r := range results {
			if c.l.w.tracef("%s claims %s: %t, now epoch %d of %s", by.Node, r.Name, r.Granted, r.Epoch, r.Owner.Node); r.Granted && claims[i].Epoch != 0 {
				c.l.w.counts["row taken"]++
			}
		}
		return results, err
	})
}

func (c connection) Commit(writes []vault.Write) ([]bool, error) {
	w := c.l.w
	return attempt(c, func() ([]bool, error) {
		before := w.database.Rows()
		stored, err := c.MemoryConn.Commit(writes)
		for i, write := range writes {
			at := slices.IndexFunc(before, func(r vault.Row) bool { return r.Incarnation == write.Incarnation })
			if err != nil || at < 0 {
				continue
			}
			w.tracef("%s commits %s number %d, fate %d: %t", c.l.name, before[at].Name, write.Number, write.Fate, stored[i])
			if !stored[i] {
				w.counts["fenced"]++
			} else if before[at].Commits < write.Number && !before[at].Ended {
				c.follow(before[at].Name, write)
			}
		}
		return stored, err
	})
}

func (c connection) follow(name string, write vault.Write) {
	w := c.l.w
	if write.Append {
		w.counts["appended"]++
	} else if write.Fate == vault.PutAway {
		w.counts["put away"]++
	}
	if write.Fate == vault.End || write.Fate == vault.Delete {
		if a := c.l.stopping[name]; a != nil {
			delete(c.l.stopping, name)
			w.commit(a)
		} else if w.books.name(name).stored != nil {
			w.failf("%s ended without being told", name)
		}
	} else if write.State != nil {
		a := new(worker)
		if err := hosting.DefinitionOf(hosting.Kind(workerKind)).State.Restore(a, write.State); err != nil {
			w.failf("%s stored a state that cannot be read: %v", name, err)
		}
		w.commit(a)
	}
}

func (w *world) takeDatabaseAway() {
	w.inject("database away")
	w.database.SetAway(errors.New("it is restarting"))
	w.clock.AfterFunc(w.upTo(1500*time.Millisecond), func() { w.database.SetAway(nil) })
}

// unsettledRows wants every row to be put away, or to run where the white pages say.
func (w *world) unsettledRows() string {
	owners := map[string]string{}
	for _, row := range w.database.Rows() {
		life := w.books.name(row.Name).stored
		switch m := w.named(row.Owner.Node); {
		case row.Ended:
			return "a stopped " + row.Name + " still has its row"
		case life == nil:
			return row.Name + " has not started"
		case life.open > 0:
			return row.Name + " still waits for a timer or a response"
		case m != nil && (m.life.self.Run != row.Owner.Run || slices.Contains(onDemand, row.Name)):
			return fmt.Sprintf("%s belongs to %v", row.Name, row.Owner)
		}
		owners[row.Name] = row.Owner.Node
	}
	for _, name := range w.durables {
		declared := !slices.Contains(onDemand, name) && name != durableGuest
		if _, has := owners[name]; !has && (declared && !w.books.name(name).mayVanish || w.books.name(name).stored != nil) {
			return name + " has no row"
		}
		for _, m := range w.machines {
			if e, bound := m.life.pages.Lookup(name); e.Node != owners[name] || bound && (!e.Reachable || e.Incarnation == 0) {
				return fmt.Sprintf("%s belongs to %q, and %s has it as %+v", name, owners[name], m.name, e)
			}
		}
	}
	return ""
}
