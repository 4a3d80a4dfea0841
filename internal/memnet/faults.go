package memnet

import "time"

// Faults describes the link between two hosts, in each direction.
type Faults struct {
	// Loss, from 0 to 1, is the share of packets that vanish. A stream loses no
	// bytes, but each write cuts it with a tenth of this probability.
	Loss float64
	// Delay is how long every packet and every write takes to arrive.
	Delay time.Duration
	// Jitter is the most that is added to Delay at random. It reorders packets,
	// but never the bytes of a stream.
	Jitter time.Duration
	// Duplicate, from 0 to 1, is the share of packets that arrive twice.
	Duplicate float64
}

const cutsPerLoss = 0.1

// SetLink applies f to whatever a and b send each other from now on, in later
// lives too. The zero Faults restores a perfect link.
func (n *Net) SetLink(a, b string, f Faults) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.faults[between(a, b)] = f
}

// Partition puts a black hole between every host of one group and every host of
// the other, in addition to earlier partitions. Packets vanish, streams stall
// without an error, and dials hang until they time out or the network heals.
func (n *Net) Partition(groupA, groupB []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range groupA {
		for _, b := range groupB {
			if a != b {
				n.severed[between(a, b)] = true
			}
		}
	}
	for c := range n.conns {
		if n.severed[c.link] {
			c.in.hold()
		}
	}
}

// Heal ends all partitions and blocks. Stalled streams carry on with nothing lost. What
// SetLink set stays.
func (n *Net) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.severed)
	clear(n.blocked)
	for c := range n.conns {
		c.in.release()
		c.peer.in.changed.Broadcast()
	}
	n.rerouted.Broadcast()
}

// Reset cuts every stream between a and b. Both ends fail at once, and bytes
// that were written but not yet read are lost. New streams can be dialled.
func (n *Net) Reset(a, b string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := range n.conns {
		if c.link == between(a, b) {
			c.cut()
		}
	}
}

// Block cuts the streams that the listener at addr has accepted, and refuses new
// ones until Heal.
func (n *Net) Block(addr string) error {
	at, err := parse(addr)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.blocked[int(at.Port())] = true
	for c := range n.conns {
		if c.port == at.Port() {
			c.cut()
		}
	}
	return nil
}

// Kill ends a host as kill -9 ends a process. Its ports are free, whatever it
// tries from now on fails, and stream bytes still on their way from it are
// lost. Its peers' streams are reset, once no partition is in the way. A later
// call of Host with this name returns a new life.
func (n *Net) Kill(host string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.hosts[host]
	if h == nil {
		return
	}
	h.dead = true
	delete(n.hosts, host)
	for c := range n.conns {
		if c.peer.host == h {
			c.in.abort(n.severed[c.link])
		}
		if c.host == h {
			c.shut()
		}
	}
	for _, l := range n.listeners {
		if l.host == h {
			l.shut()
		}
	}
	for _, s := range n.sockets {
		if s.host == h {
			s.shut()
		}
	}
	n.rerouted.Broadcast()
}

// latency draws the time that one transmission takes.
func (n *Net) latency(link pair) time.Duration {
	f := n.faults[link]
	if f.Jitter <= 0 {
		return f.Delay
	}
	return f.Delay + time.Duration(n.rand.Int64N(int64(f.Jitter)))
}

func (n *Net) chance(p float64) bool { return p > 0 && n.rand.Float64() < p }
