// Package memnet is a network of many hosts inside one process, with faults
// that a test can switch on and off. It blocks only on conditions and timers,
// so it works inside a testing/synctest bubble if it was created there.
//
// Every host has the address 127.0.0.1, and all draw on one range of ports, as
// processes on one machine do.
package memnet

import (
	"math/rand/v2"
	"sync"
	"time"
)

// Net is the network. Its methods are safe for concurrent use.
type Net struct {
	mu        sync.Mutex // guards everything, in hosts and sockets too
	rand      *rand.Rand
	hosts     map[string]*Host
	listeners map[int]*listener
	sockets   map[int]*packetConn
	conns     map[*conn]struct{} // stream ends that a fault can still affect
	lastOwner map[int]string     // so that a partition also hides that a port is closed
	lastPort  int
	severed   map[pair]bool
	blocked   map[int]bool // ports
	faults    map[pair]Faults
	rerouted  *sync.Cond // wakes dials
}

// pair is two host names in order: faults apply to both directions.
type pair struct{ a, b string }

func between(a, b string) pair { return pair{min(a, b), max(a, b)} }

// New returns a network without faults. The seed fixes the sequence of random
// draws; which packet meets which draw still depends on goroutine scheduling.
func New(seed uint64) *Net {
	n := &Net{
		rand:      rand.New(rand.NewPCG(seed, 0)),
		hosts:     map[string]*Host{},
		listeners: map[int]*listener{},
		sockets:   map[int]*packetConn{},
		conns:     map[*conn]struct{}{},
		lastOwner: map[int]string{},
		severed:   map[pair]bool{},
		blocked:   map[int]bool{},
		faults:    map[pair]Faults{},
	}
	n.rerouted = sync.NewCond(&n.mu)
	return n
}

// Host returns the named host's view of the network: the same one each time,
// until the host is killed.
func (n *Net) Host(name string) *Host {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hosts[name] == nil {
		n.hosts[name] = &Host{net: n, name: name}
	}
	return n.hosts[name]
}

// await waits until cond is signalled or the earliest of the non-zero times.
func await(cond *sync.Cond, times ...time.Time) {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	if !first.IsZero() {
		defer time.AfterFunc(time.Until(first), func() { signal(cond) }).Stop()
	}
	cond.Wait()
}

// signal wakes cond's waiters from a goroutine that does not hold its lock.
func signal(cond *sync.Cond) {
	cond.L.Lock()
	defer cond.L.Unlock()
	cond.Broadcast()
}

func due(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }
