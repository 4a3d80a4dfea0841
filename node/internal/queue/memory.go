package queue

import (
	"cmp"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/proto/queuepb"
)

// memory is the store of a queue whose work is its state.
type memory struct {
	q       *Queue
	waiting heap // what is ready
	timed   heap // what is delayed, and what is ready and can expire
	dead    ring.Ring[*item]
	lastID  int64

	live, buried load
}

func newMemory(q *Queue) *memory { return &memory{q: q, timed: heap{slot: 1}} }

func (m *memory) open() (bool, error) { return true, nil }
func (m *memory) held() load          { return m.live }
func (m *memory) ready() *heap        { return &m.waiting }
func (m *memory) deep() bool          { return false }
func (m *memory) finish(it *item)     { m.live.remove(it) }
func (m *memory) release()            {}

func (m *memory) prepare() bool {
	for range stride {
		if m.timed.len() == 0 || m.timed.entries[0].key > m.q.now {
			return false
		}
		it := m.timed.first()
		if m.take(it); it.expired(m.q.now) {
			m.q.kill(it, errExpired)
		} else {
			it.due = 0
			m.giveBack(it)
		}
	}
	return true
}

func (m *memory) proceed() int64 {
	m.trim() // the limits may have been lowered
	if m.timed.len() == 0 {
		return never
	}
	return m.timed.entries[0].key
}

func (m *memory) add(it *item) {
	m.lastID++
	it.id = m.lastID
	m.live.add(it)
	m.giveBack(it)
	m.q.post.Done(nil)
}

func (m *memory) take(it *item) {
	m.waiting.remove(it)
	m.timed.remove(it)
}

func (m *memory) giveBack(it *item) {
	deadline := it.letter.Deadline
	if it.due != 0 {
		m.timed.push(min(it.due, cmp.Or(deadline, never)), it)
		return
	}
	if m.waiting.push(it.rank(), it); deadline != 0 {
		m.timed.push(deadline, it)
	}
}

func (m *memory) retry(it *item, cause string) {
	if m.live.bytes+int64(len(cause)-len(it.cause)) > int64(m.q.settings.Bytes) {
		cause = "" // a full queue must still be able to move
	}
	m.live.remove(it)
	it.setCause(cause)
	m.live.add(it)
	m.giveBack(it)
}

func (it *item) setCause(cause string) {
	it.size, it.cause = it.size+int64(len(cause)-len(it.cause)), cause
}

func (m *memory) bury(it *item, cause string) {
	m.live.remove(it)
	it.setCause(cause)
	it.due = 0
	m.buried.add(it)
	m.dead.Push(it)
	m.trim()
}

func (m *memory) trim() {
	for m.buried.exceeds(m.q.settings.DeadMessages, m.q.settings.DeadBytes) {
		it := m.dead.Pop()
		m.buried.remove(it)
		m.q.evict(it)
	}
}

// each visits the work that is with no consumer.
func (m *memory) each(visit func(*item, queuepb.Stage)) {
	for _, e := range m.waiting.entries {
		visit(e.item, queuepb.Stage_READY)
	}
	for _, e := range m.timed.entries {
		if e.item.due != 0 {
			visit(e.item, queuepb.Stage_DELAYED)
		}
	}
	for i := range m.dead.Len() {
		visit(*m.dead.At(i), queuepb.Stage_DEAD)
	}
}

func (m *memory) save(s *queuepb.State) {
	s.LastId = m.lastID
	m.each(func(it *item, stage queuepb.Stage) { s.Items = append(s.Items, it.save(stage, m.q.now)) })
}

func (m *memory) restore(s *queuepb.State) error {
	m.lastID = s.GetLastId()
	m.q.crew.each(m.live.add)
	for _, saved := range s.GetItems() {
		it := restoreItem(saved, m.q.now)
		if saved.GetStage() == queuepb.Stage_DEAD {
			m.buried.add(it)
			m.dead.Push(it)
		} else {
			m.live.add(it)
			m.giveBack(it)
		}
	}
	return nil
}

// stop leaves the work to the node's dead letters. What is in flight goes on, and
// joins them if it fails.
func (m *memory) stop() {
	p, waiting := m.q.post, 0
	err := fault.Stopped.New("queue %s stopped before a consumer had finished it", p.Name())
	for i := range m.dead.Len() {
		m.q.evict(*m.dead.At(i))
	}
	for _, it := range m.sorted() {
		waiting++
		p.Bury(it.letter, err)
	}
	if waiting+m.dead.Len() > 0 {
		p.Logger().Warn("a queue has stopped with work, which joins the node's dead letters", "waiting", waiting, "dead", m.dead.Len())
	}
}
