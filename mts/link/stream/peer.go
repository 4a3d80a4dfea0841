package stream

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

const (
	dialTimeout = 3 * time.Second
	// The wait between dials doubles from the first to the last of these.
	firstBackOff, lastBackOff = 10 * time.Millisecond, 2 * time.Second
	// giveUpAfter is how long dialling goes on once nobody asks for the peer.
	giveUpAfter = 5 * time.Second
	// crossed is the age up to which two connections are taken to have crossed.
	crossed    = 2 * time.Second
	logEvery   = 30 * time.Second
	quietDials = 5 // that fail before the first warning
)

// peer is the link's way to one node, through one connection after another.
type peer struct {
	link   *link
	node   string
	self   bool
	conn   atomic.Pointer[conn]
	wanted atomic.Bool   // someone has asked since the dialler last looked
	retry  chan struct{} // ends the dialler's wait

	mu       sync.Mutex
	address  string
	run      uint64
	dialling bool
}

func (p *peer) Cost() int {
	if p.conn.Load() != nil {
		return p.link.cfg.Cost
	}
	if !p.self && !p.wanted.Swap(true) {
		p.startDialling()
	}
	return mts.Unusable
}

func (p *peer) Forward(f *mts.Frame) {
	if c := p.conn.Load(); c != nil {
		c.forward(f)
	}
}

func (p *peer) Acknowledge(a mts.Ack) {
	if c := p.conn.Load(); c != nil {
		c.acknowledge(a)
	}
}

func (p *peer) setAddress(run uint64, address string) {
	p.mu.Lock()
	p.address, p.run = address, run
	p.mu.Unlock()
	if c := p.conn.Load(); c != nil && c.run < run {
		c.close(nil)
	}
	select {
	case p.retry <- struct{}{}:
	default:
	}
	if p.wanted.Load() {
		p.startDialling()
	}
}

func (p *peer) startDialling() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.dialling && p.address != "" {
		p.dialling = p.link.spawn(p.dialUntilConnected)
	}
}

// nextAddress returns where to dial, or "" when the dialler is to end.
func (p *peer) nextAddress(lastWanted *time.Time) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.address != "" && p.wanted.Swap(false) {
		*lastWanted = time.Now()
	}
	if p.address == "" || p.conn.Load() != nil || p.link.ctx.Err() != nil || time.Since(*lastWanted) > giveUpAfter {
		p.dialling = false
		return ""
	}
	return p.address
}

func (p *peer) dialUntilConnected() {
	var lastWanted, lastLog time.Time
	wait := firstBackOff
	for failures := 1; ; failures++ {
		address := p.nextAddress(&lastWanted)
		if address == "" {
			return
		}
		err := p.dial(address)
		if err != nil && failures > quietDials && time.Since(lastLog) > logEvery && p.link.ctx.Err() == nil {
			lastLog = time.Now()
			p.link.env.Logger.Warn("cannot reach a node; its mail waits", "peer", p.node, "address", address, "error", err)
		}
		// A wait follows success too, so a peer that hangs up at once is not hammered.
		if p.link.pause(wait/2+rand.N(wait/2), p.retry) || err == nil {
			wait = firstBackOff
		} else {
			wait = min(2*wait, lastBackOff)
		}
	}
}

func (p *peer) dial(address string) error {
	ctx, cancel := context.WithTimeout(p.link.ctx, dialTimeout)
	defer cancel()
	socket, err := p.link.cfg.Dial(ctx, p.node, address)
	if err != nil {
		return err
	}
	hello, err := p.link.handshake(socket, p.node)
	if err == nil {
		p.adopt(socket, hello.GetRun(), true)
	}
	return err
}

// adopt makes a socket the peer's connection. When both nodes dialled at once,
// both keep the one that the lower name dialled. Otherwise the peer has dialled
// because the old connection is dead, even if this side has yet to notice.
func (p *peer) adopt(socket net.Conn, run uint64, dialled bool) {
	c := newConn(p, socket, run, dialled == (p.link.env.Node < p.node))
	p.mu.Lock()
	old := p.conn.Load()
	refuse := run < p.run ||
		old != nil && (run < old.run || run == old.run && old.preferred && !c.preferred && time.Since(old.opened) < crossed)
	if !refuse {
		p.conn.Store(c)
	}
	p.mu.Unlock()
	if refuse || !p.link.spawn(c.serve) {
		c.close(nil)
		return
	}
	if old != nil {
		old.close(nil)
	}
	p.link.in.Connected(p.node)
}

// lost is told of a connection that has closed.
func (p *peer) lost(c *conn, used bool) {
	if p.conn.CompareAndSwap(c, nil) && used {
		p.wanted.Store(true)
	}
	if p.wanted.Load() {
		p.startDialling()
	}
}
