package mts

import (
	"slices"
	"sync/atomic"
)

// ways is every link's way to one node.
type ways struct {
	node      string
	current   atomic.Pointer[waySet]
	addresses atomic.Pointer[map[string]string] // by link type; nil unless the node is a member
	agents    tally                             // what all links have carried, except to the control agent
}

type waySet struct {
	types     []string
	peers     []Peer
	links     []DestinationLink // the same, for the policy
	encrypted []bool
	carried   []*wayTally
}

func (w *ways) find(links []NamedLink) {
	old, set := w.current.Load(), new(waySet)
	for _, link := range links {
		peer, carried := link.Peer(w.node), &wayTally{agents: &w.agents}
		if old != nil && slices.Contains(old.types, link.Type) {
			carried = old.carried[slices.Index(old.types, link.Type)]
		}
		e, ok := link.Link.(Encrypter)
		set.types, set.peers, set.links = append(set.types, link.Type), append(set.peers, peer), append(set.links, peer)
		set.encrypted, set.carried = append(set.encrypted, ok && e.Encrypts()), append(set.carried, carried)
	}
	w.current.Store(set)
}

func (w *ways) address(link string) string {
	if addresses := w.addresses.Load(); addresses != nil {
		return (*addresses)[link]
	}
	return ""
}

func (t *Transport) waysTo(node string) *ways {
	known, ok := t.peers.Load(node)
	if !ok {
		t.mu.RLock()
		defer t.mu.RUnlock()
		w := &ways{node: node}
		w.find(*t.links.Load())
		known, _ = t.peers.LoadOrStore(node, w)
	}
	w, _ := known.(*ways)
	return w
}

// Meet tells the links where a run of a node is, by their types, or with nil that
// it has left.
func (t *Transport) Meet(node string, run uint64, addresses map[string]string) {
	if w := t.waysTo(node); addresses == nil {
		w.addresses.Store(nil)
	} else {
		w.addresses.Store(&addresses)
	}
	for _, link := range *t.links.Load() {
		link.SetAddress(node, run, addresses[link.Type])
	}
}

// acknowledge loses a if no link reaches the node: the sender asks again.
func (t *Transport) acknowledge(w *ways, a Ack) {
	set := w.current.Load()
	if i := t.cfg.Policy(set.links); i >= 0 {
		set.peers[i].Acknowledge(a)
	}
}

type tally struct{ messages, bytes atomic.Uint64 }

func (t *tally) count(messages, bytes uint64) {
	t.messages.Add(messages)
	t.bytes.Add(bytes)
}

// wayTally is that of one link to one node.
type wayTally struct {
	tally
	agents *tally // of the node
}

// meter counts what one DestinationQueue transmits, and adds that to its way's
// tally only now and then, since all the queues to a node share that.
type meter struct {
	tally
	way     atomic.Pointer[wayTally]
	control bool // its receiver is a control agent
}

func (m *meter) add(way *wayTally, messages, bytes int) {
	if m.way.Load() != way {
		m.flush()
		m.way.Store(way)
	}
	m.count(uint64(messages), uint64(bytes))
}

func (m *meter) flush() {
	if way := m.way.Load(); way != nil {
		messages, bytes := m.messages.Swap(0), m.bytes.Swap(0)
		if way.count(messages, bytes); !m.control {
			way.agents.count(messages, bytes)
		}
	}
}

func (ds *destinations) flushMeters() {
	for _, d := range ds.all() {
		d.carried.flush()
	}
}
