package cluster

import (
	"iter"
	"net/netip"
	"sync"
)

// parcel is a message in a queue.
type parcel struct {
	from string         // inbound
	to   netip.AddrPort // outbound
	data []byte
}

// size counts the bookkeeping too, so that empty messages are bounded.
func (p parcel) size() int { return len(p.data) + 128 }

// lanes is a set of queues, bounded in bytes each and together. A lane has a
// goroutine only while it holds something.
type lanes struct {
	each, total int
	spawn       func(func())
	// carry takes at least one parcel. It is called again if it stops early.
	carry func(parcels iter.Seq[parcel])

	mu      sync.Mutex
	open    map[string]*lane
	size    int
	refused uint64
}

type lane struct {
	parcels []parcel
	size    int
}

// add queues p, or counts it as refused if there is no room.
func (ls *lanes) add(key string, p parcel) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.open[key]
	if ls.size+p.size() > ls.total || l != nil && l.size+p.size() > ls.each {
		ls.refused++
		return
	}
	if l == nil {
		l = new(lane)
		ls.open[key] = l
		ls.spawn(func() { ls.drain(key, l) })
	}
	l.parcels = append(l.parcels, p)
	l.size += p.size()
	ls.size += p.size()
}

func (ls *lanes) drain(key string, l *lane) {
	for !ls.closeIfEmpty(key, l) {
		ls.carry(func(yield func(parcel) bool) {
			for {
				if p, ok := ls.take(l); !ok || !yield(p) {
					return
				}
			}
		})
	}
}

func (ls *lanes) take(l *lane) (parcel, bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if len(l.parcels) == 0 {
		return parcel{}, false
	}
	p := l.parcels[0]
	l.parcels[0] = parcel{}
	l.parcels = l.parcels[1:]
	l.size -= p.size()
	ls.size -= p.size()
	return p, true
}

func (ls *lanes) closeIfEmpty(key string, l *lane) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if len(l.parcels) == 0 {
		delete(ls.open, key)
	}
	return len(l.parcels) == 0
}

func (ls *lanes) refusals() uint64 {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.refused
}
