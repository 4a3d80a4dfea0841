package watch

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/host"
)

const (
	// A node keeps its latest maxEvents events, and maxArrivals moves to it.
	maxEvents, maxArrivals = 1024, 4096
	// perSecond is how many events of a kind are kept one by one. The rest are counted.
	perSecond = 20
)

// Journal is what has happened on one node. It is safe for concurrent use.
type Journal struct {
	node string

	mu       sync.Mutex
	events   ring.Ring[Event]
	count    uint64 // of all events that there have been
	arrivals ring.Ring[arrival]
	members  map[string]cluster.Member
	dead     uint64
	totals   map[host.NewsKind]uint64
	// Of the present second.
	kept   map[EventKind]int
	bursts []Event
}

type arrival struct {
	agent, from string
	time        time.Time
}

// NewJournal returns an empty one.
func NewJournal(node string) *Journal {
	return &Journal{node: node, members: map[string]cluster.Member{}, kept: map[EventKind]int{}, totals: map[host.NewsKind]uint64{}}
}

// News records what the host reports.
func (j *Journal) News(n host.News) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.totals[n.Kind]++
	e := Event{Node: j.node, Kind: EventKind(n.Kind), Agent: n.Agent}
	if n.From != "" {
		e.From, e.To = n.From, j.node
	}
	if n.Kind == host.Moved {
		if j.arrivals.Len() == maxArrivals {
			j.arrivals.Pop()
		}
		j.arrivals.Push(arrival{n.Agent, n.From, time.Now()})
	}
	j.add(e, textOf(n.Err))
}

// Configured records a change of the node's configuration.
func (j *Journal) Configured() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.add(Event{Node: j.node, Kind: configured}, "")
}

// Member records what is new about one.
func (j *Journal) Member(m cluster.Member) {
	j.mu.Lock()
	defer j.mu.Unlock()
	old, known := j.members[m.Name]
	if j.members[m.Name] = m; m.Status == cluster.Left {
		delete(j.members, m.Name)
	}
	add := func(kind EventKind) { j.add(Event{Node: m.Name, Kind: kind}, "") }
	if m.Status.Live() && (!known || !old.Status.Live() || old.Run != m.Run) {
		old.Status = cluster.Alive
		add(joined)
	}
	switch {
	case m.Status == old.Status || !known && !m.Status.Live():
	case m.Status == cluster.Draining:
		add(draining)
	case m.Status == cluster.Alive:
		add(drainEnded)
	case m.Status == cluster.Left:
		add(left)
	default:
		add(failed)
	}
}

func (j *Journal) add(e Event, cause string) {
	if j.kept[e.Kind]++; j.kept[e.Kind] <= perSecond {
		j.push(e, cause)
		return
	}
	at := slices.IndexFunc(j.bursts, func(b Event) bool { return b.Kind == e.Kind && b.From == e.From })
	if at < 0 {
		at, j.bursts = len(j.bursts), append(j.bursts, Event{Node: j.node, Kind: e.Kind, From: e.From, To: e.To})
	}
	j.bursts[at].Count++
}

func (j *Journal) push(e Event, cause string) {
	if e.Time, e.Text = time.Now(), e.sentence(); cause != "" {
		e.Text += ": " + cause
	}
	if j.events.Len() == maxEvents {
		j.events.Pop()
	}
	j.events.Push(e)
	j.count++
}

// endSecond sums up its bursts, and its dead letters.
func (j *Journal) endSecond(dead uint64, last mts.DeadLetter) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range j.bursts {
		j.push(e, "")
	}
	j.bursts = nil
	clear(j.kept)
	if dead == j.dead {
		return
	}
	var cause string
	if last.ID > j.dead {
		cause = fmt.Sprintf("the latest is a %s from %s to %s: %s", last.Type, last.From, last.To, textOf(last.Err))
	}
	j.push(Event{Node: j.node, Kind: deadLetters, Count: int(dead - j.dead)}, cause)
	j.dead = dead
}

func (j *Journal) arrivalsOf(agent string) (moves []PastMove) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i := range j.arrivals.Len() {
		if a := j.arrivals.At(i); a.agent == agent {
			moves = append(moves, PastMove{a.time, a.from, j.node})
		}
	}
	return moves[max(0, len(moves)-maxListed):]
}

// since returns the events after the first so many, how many there have been, and
// how many of those that are asked for it no longer has.
func (j *Journal) since(after uint64) (events []Event, count uint64, lost int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	wanted := int(j.count - min(after, j.count))
	for i := max(0, j.events.Len()-wanted); i < j.events.Len(); i++ {
		events = append(events, *j.events.At(i))
	}
	return events, j.count, wanted - len(events)
}
