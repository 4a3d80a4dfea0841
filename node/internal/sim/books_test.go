package sim

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/rove-agents/rove/agent"
)

// books is what really happened, kept outside every node.
type books struct {
	names map[string]*nameBook
	lives []*lifeBook // from 1
	notes []*noteBook
	deeds []deed // from 1
	// latest is the last note that each life handled from each other.
	latest map[[2]int]int
}

func newBooks() books {
	return books{names: map[string]*nameBook{}, lives: []*lifeBook{nil}, deeds: []deed{{}}, latest: map[[2]int]int{}}
}

type nameBook struct {
	mayOverlap bool
	mayVanish  bool
	copies     []*copyOf // in the order in which they first ran
	stored     *lifeBook // of a durable name
}

// copyOf is one Go value that has run under a name.
type copyOf struct {
	life  *lifeBook
	node  *life
	ended bool
}

// lifeBook is one incarnation.
type lifeBook struct {
	name    string
	handled int
	open    int // timers and responses that it waits for
	copy    *copyOf
	stopped bool
	// lossy says that a crash may have taken the tail of its sends.
	lossy bool

	durable, born bool
	deed          int // the last that is stored
}

type noteBook struct {
	from          int
	to            string
	poison        bool
	panics, timed bool
	sent          bool // as far as any receiver may know
	request       agent.ID
	handledBy     []int
	returned      error
}

var errWithdrawn = errors.New("withdrawn")

func (b *books) name(name string) *nameBook {
	if b.names[name] == nil {
		b.names[name] = new(nameBook)
	}
	return b.names[name]
}

func (l *lifeBook) runs() bool {
	if l.durable {
		return l.born && !l.stopped
	}
	return !l.copy.ended && !l.copy.node.over
}

// checkIn checks "one owner" and "a move leaves nothing behind" at every message.
func (a *worker) checkIn(ctx *agent.Context, msg any) {
	w, name := a.w, a.w.books.name(ctx.Name())
	if _, first := msg.(agent.Started); first != (a.Life == 0) {
		w.failf("%s got %T in life %d", ctx.Name(), msg, a.Life)
	}
	if a.Life == 0 {
		a.Life = len(w.books.lives)
		w.books.lives = append(w.books.lives, &lifeBook{name: ctx.Name()})
		w.checkCause(ctx.Name(), name)
	}
	life := w.books.lives[a.Life]
	if a.copy == nil {
		a.copy = &copyOf{life: life, node: w.named(ctx.Node()).life}
		life.copy, name.copies = a.copy, append(name.copies, a.copy)
	}
	switch {
	case life.copy != a.copy || a.copy.ended || life.stopped:
		w.failf("life %d of %s runs on %s after it has gone from there", a.Life, ctx.Name(), ctx.Node())
	case !name.mayOverlap && name.copies[len(name.copies)-1] != a.copy:
		w.failf("%s runs on %s and on %s", ctx.Name(), ctx.Node(), name.copies[len(name.copies)-1].node.name)
	case a.Handled != life.handled:
		w.failf("%s on %s remembers %d messages of %d", ctx.Name(), ctx.Node(), a.Handled, life.handled)
	}
	a.Handled++
	life.handled++
	_, life.stopped = msg.(agent.Stopping)
	_, _ = w.digest.Write(binary.AppendVarint([]byte(ctx.Node()), w.clock.Now().UnixNano()+int64(a.Life)))
}

// checkCause fails a name that starts afresh although no node that could have
// held its state has ended.
func (w *world) checkCause(name string, book *nameBook) {
	if n := len(book.copies); n > 0 && !book.mayOverlap {
		if last := book.copies[n-1].life; !last.stopped && !last.lossy {
			w.failf("%s lost its state without a crash", name)
		}
	}
}

// nodeEnded marks the lives that may have had their state or their sends on a
// node. A copy that was ready to run counts: its source may yet commit to it.
func (b *books) nodeEnded(node *life, crashed bool) {
	for _, value := range node.values {
		if value.Life != 0 && (!value.released && crashed || value.copy == nil && node.leaving) {
			b.lives[value.Life].lossy = true
		}
	}
	for _, life := range b.lives[1:] {
		life.lossy = life.lossy || crashed && !life.durable && (life.stopped || life.copy.node == node && life.copy.ended)
	}
}

func (a *worker) sent(to string, m note) *noteBook {
	w := a.w
	w.tracef("life %d sends %d to %s", a.Life, m.ID, to)
	w.counts["sent"]++
	n := &noteBook{from: a.Life, to: to, poison: m.Poison, panics: m.Panic}
	w.books.notes = append(w.books.notes, n)
	a.record(func() { n.sent = true })
	return n
}

// handled checks "once, in order".
func (w *world) handled(id, by int) {
	n := w.books.notes[id]
	pair := [2]int{n.from, by}
	if latest, ok := w.books.latest[pair]; ok && latest == id {
		w.failf("%s handled note %d twice", n.to, id)
	} else if ok && latest > id {
		w.failf("%s handled note %d after note %d, twice or out of order", n.to, id, latest)
	}
	if n.to != w.books.lives[by].name {
		w.failf("%s handled note %d, which was for %s", w.books.lives[by].name, id, n.to)
	}
	w.books.latest[pair] = id
	n.handledBy = append(n.handledBy, by)
}

func (w *world) returned(id int, err error) {
	n := w.books.notes[id]
	if n.returned != nil {
		w.failf("note %d came back twice: %v, and %v", id, n.returned, err)
	}
	n.returned = err
	w.counts["returned"]++
}

func isAny(err error, classes ...error) bool {
	return slices.ContainsFunc(classes, func(class error) bool { return errors.Is(err, class) })
}
