package vault

import (
	"container/heap"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/clock"
)

// Memory is a database for simulations and tests. It starts no goroutines, and
// the same calls at the same times give the same results.
type Memory struct {
	clock clock.Clock
	id    uint64
	hook  atomic.Pointer[func(Owner)]

	mu     sync.Mutex
	away   error
	rows   map[uint64]*memoryRow
	living map[string]*memoryRow
	owned  map[Owner]map[uint64]*memoryRow // holds no empty map
	beats  map[Owner]beat
	due    dueHeap
}

type memoryRow struct {
	Row
	wakeAt int64 // unless 0, the row is in the heap, at place
	place  int
}

type beat struct {
	at   time.Time
	side Side
}

// NewMemory returns an empty database, whose connections' Open returns id.
func NewMemory(c clock.Clock, id uint64) *Memory {
	return &Memory{
		clock:  c,
		id:     id,
		rows:   map[uint64]*memoryRow{},
		living: map[string]*memoryRow{},
		owned:  map[Owner]map[uint64]*memoryRow{},
		beats:  map[Owner]beat{},
	}
}

// SetAway makes the calls of all connections fail with err, and have no effect,
// until it is called with nil.
func (m *Memory) SetAway(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.away = err
}

// BeforeClaim has every later claim call f first, which can delay it.
func (m *Memory) BeforeClaim(f func(by Owner)) { m.hook.Store(&f) }

// Rows returns a copy of every row, by name and then incarnation.
func (m *Memory) Rows() []Row {
	m.mu.Lock()
	defer m.mu.Unlock()
	var rows []Row
	for _, r := range m.rows {
		rows = append(rows, r.clone())
	}
	slices.SortFunc(rows, func(a, b Row) int { return compareHeads(a.Head, b.Head) })
	return rows
}

func (m *Memory) claim(by Owner, c *Claim) Claimed {
	r := m.rows[c.Incarnation]
	if c.Incarnation == 0 {
		r = m.living[c.Name]
	}
	switch {
	case r == nil && c.seeds():
		return m.seed(c.seeded(by))
	case r == nil:
		return Claimed{}
	case !c.allows(by, &r.Head):
		return Claimed{Row: Row{Head: r.Head.clone()}}
	}
	r.Epoch++
	if c.Spec != nil {
		r.Spec = clone(c.Spec)
	}
	m.disown(r)
	m.own(r, by, 0)
	return Claimed{Granted: true, Row: r.clone()}
}

func (m *Memory) seed(seed Row) Claimed {
	if ended := m.rows[seed.Incarnation]; ended != nil {
		return Claimed{Row: Row{Head: ended.Head.clone()}}
	}
	r := &memoryRow{Row: seed.clone()}
	m.rows[r.Incarnation] = r
	if !r.Ended {
		m.living[r.Name] = r
	}
	m.own(r, r.Owner, 0)
	return Claimed{Granted: true, Row: r.clone()}
}

func (m *Memory) write(w *Write) (stored bool) {
	r := m.rows[w.Incarnation]
	switch {
	case r == nil:
		return w.Fate == Delete
	case !w.follows(r.Epoch, r.Commits):
		return w.repeats(r.Epoch, r.Commits)
	}
	r.Commits = w.Number
	if w.State != nil {
		r.State = clone(w.State)
	}
	if w.Append {
		r.Changes = append(r.Changes, clone(w.Data))
	} else {
		r.Image = clone(w.Data)
	}
	if w.Truncate {
		r.Changes = nil
	}
	if (w.Fate == End || w.Fate == Delete) && !r.Ended {
		r.Ended = true
		delete(m.living, r.Name)
	}
	switch w.Fate {
	case PutAway:
		m.disown(r)
		m.own(r, Owner{}, w.WakeAt)
	case Delete:
		m.disown(r)
		delete(m.rows, r.Incarnation)
	}
	return true
}

func (m *Memory) own(r *memoryRow, by Owner, wakeAt int64) {
	r.Owner, r.wakeAt = by, wakeAt
	if m.owned[by] == nil {
		m.owned[by] = map[uint64]*memoryRow{}
	}
	m.owned[by][r.Incarnation] = r
	if wakeAt != 0 {
		heap.Push(&m.due, r)
	}
}

func (m *Memory) disown(r *memoryRow) {
	delete(m.owned[r.Owner], r.Incarnation)
	if len(m.owned[r.Owner]) == 0 {
		delete(m.owned, r.Owner)
	}
	if r.wakeAt != 0 {
		heap.Remove(&m.due, r.place)
	}
}

func (m *Memory) survey(q Query) Survey {
	now, beating := m.clock.Now(), q.Beat != Owner{}
	if beating {
		m.beats[q.Beat] = beat{now, q.Side}
	}
	var s Survey
	for owner, b := range m.beats {
		if silence := now.Sub(b.at); m.owned[owner] != nil {
			s.Owners = append(s.Owners, Presence{Owner: owner, Silence: silence, Side: b.side})
		} else if beating && silence > forgetAfter {
			delete(m.beats, owner)
		}
	}
	sortOwners(s.Owners)
	for _, r := range m.due.before(q.Due, q.Limit) {
		s.Due = append(s.Due, r.Head.clone())
	}
	return s
}
