package queue

import (
	"cmp"
	"slices"

	"github.com/rove-agents/rove/proto/queuepb"
)

func (m *memory) command(r *queuepb.Request, answer func(*queuepb.Answer, error)) {
	a := new(queuepb.Answer)
	switch r.GetVerb() {
	case queuepb.Request_STATUS:
		a.Status = m.status()
	case queuepb.Request_BROWSE:
		page := page{Answer: a, limit: r.GetLimit()}
		for _, it := range m.selected(r) {
			if !page.add(it.save(it.stage(r.GetDead()), m.q.now)) {
				break
			}
		}
	case queuepb.Request_PURGE, queuepb.Request_REDRIVE:
		m.change(r, a)
	}
	answer(a, nil)
}

func (it *item) stage(dead bool) queuepb.Stage {
	switch {
	case dead:
		return queuepb.Stage_DEAD
	case it.due != 0:
		return queuepb.Stage_DELAYED
	}
	return queuepb.Stage_READY
}

func (m *memory) status() *queuepb.Status {
	s := &queuepb.Status{Ready: int64(m.waiting.len()), Dead: m.buried.messages, Bytes: m.live.bytes}
	age := func(it *item) { s.Oldest = max(s.Oldest, m.q.now-it.created) }
	m.q.crew.each(func(it *item) { s.InFlight++; age(it) })
	m.each(func(it *item, stage queuepb.Stage) {
		if stage != queuepb.Stage_DEAD {
			age(it)
		}
	})
	s.Delayed = m.live.messages - s.Ready - s.InFlight
	return s
}

// sorted returns the work that waits: first what is ready, in order.
func (m *memory) sorted() (all []*item) {
	m.each(func(it *item, stage queuepb.Stage) {
		if stage != queuepb.Stage_DEAD {
			all = append(all, it)
		}
	})
	slices.SortFunc(all, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.stage(false), b.stage(false)), cmp.Compare(a.rank(), b.rank()))
	})
	return all
}

// selected applies all of a request but its limit.
func (m *memory) selected(r *queuepb.Request) (all []*item) {
	if r.GetDead() {
		for i := range m.dead.Len() {
			all = append(all, *m.dead.At(i))
		}
	} else {
		all = m.sorted()
	}
	all = slices.DeleteFunc(all, func(it *item) bool { return r.GetId() != 0 && it.id != r.GetId() })
	return all[min(r.GetSkip(), int64(len(all))):]
}

func (m *memory) change(r *queuepb.Request, a *queuepb.Answer) {
	gone := map[*item]bool{}
	for _, it := range m.selected(r) {
		redrive := r.GetVerb() == queuepb.Request_REDRIVE
		if a.GetCount() == cmp.Or(r.GetLimit(), never) {
			break
		}
		if a.More = redrive && !m.q.hasRoom(it.size); a.GetMore() {
			break
		}
		if a.Count++; r.GetDead() {
			gone[it] = true
			m.buried.remove(it)
		} else {
			m.take(it)
			m.live.remove(it)
		}
		if redrive {
			it.failures, it.letter.Deadline, it.letter.Request = 0, 0, 0
			m.live.add(it)
			m.giveBack(it)
		}
	}
	for range m.dead.Len() {
		if it := m.dead.Pop(); !gone[it] {
			m.dead.Push(it)
		}
	}
	m.dead.Shrink()
}
