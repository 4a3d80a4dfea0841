package stream

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

const (
	dialBeats = 3
	// The wait between dials doubles from the first to the last of these.
	firstBackOff, lastBackOff = 10 * time.Millisecond, 2 * time.Second
	// hangUpBackOff is the longest wait after a dial that succeeded.
	hangUpBackOff = 100 * time.Millisecond
	// giveUpBeats is how long dialling goes on once nobody asks for the peer.
	giveUpBeats = 5
	// crossedBeats is the age up to which two connections are taken to have crossed.
	crossedBeats = 2
	quietDials   = 5 // that fail before the first warning
)

// peer is the link's way to one node, through one connection after another.
type peer struct {
	link   *link
	node   string
	self   bool
	conn   atomic.Pointer[conn]
	wanted atomic.Bool   // someone has asked since the dialler last looked
	retry  chan struct{} // ends the dialler's wait

	traffic               traffic
	problem               atomic.Pointer[string]
	refusals, unreachable throttle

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
	if c := p.conn.Load(); c != nil && c.peerRun < run {
		c.close(nil)
	}
	if address == "" {
		p.problem.Store(nil)
	}
	p.hurry()
}

// hurry follows a change that may let a dial succeed.
func (p *peer) hurry() {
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
	if p.address == "" || p.conn.Load() != nil || p.link.ctx.Err() != nil || time.Since(*lastWanted) > p.link.cfg.patience(giveUpBeats) {
		p.dialling = false
		return ""
	}
	return p.address
}

func (p *peer) dialUntilConnected() {
	var lastWanted time.Time
	wait := firstBackOff
	for failures := 1; ; failures++ {
		address := p.nextAddress(&lastWanted)
		if address == "" {
			return
		}
		proven, err := p.dial(address)
		if err != nil && proven {
			p.failed(err)
		} else if err != nil {
			p.problem.Store(new(err.Error()))
		}
		// A node that is starting, or whose address has gone to another, is no news at first.
		reported := proven && isRefusal(err)
		if err != nil && !reported && failures > quietDials && p.link.ctx.Err() == nil && p.unreachable.allow() {
			p.link.env.Logger.Warn("cannot reach a node; its mail waits", "peer", p.node, "address", address, "error", err)
		}
		// A wait follows success too, so a peer that hangs up at once is not hammered.
		switch {
		case p.link.pause(wait/2+rand.N(wait/2), p.retry):
			wait = firstBackOff
		case err == nil:
			wait = min(2*wait, hangUpBackOff)
		default:
			wait = min(2*wait, lastBackOff)
		}
	}
}

// dial reports whether the node itself answered, even if that came to nothing.
func (p *peer) dial(address string) (proven bool, err error) {
	ctx, cancel := context.WithTimeout(p.link.ctx, p.link.cfg.patience(dialBeats))
	defer cancel()
	raw, err := p.link.cfg.Dial(ctx, p.node, address)
	if err != nil {
		return false, err
	}
	h := &handshake{link: p.link, peer: p, address: address, session: session{dialled: true}}
	if err = h.run(p.link.ctx, raw); err == nil {
		p.adopt(h.session)
	}
	return h.proven, err
}

// adopt makes a session the peer's connection. When both nodes dialled at once,
// both keep the one that the lower name dialled. Otherwise the peer has dialled
// because the old connection is dead, even if this side has yet to notice.
func (p *peer) adopt(s session) {
	c := newConn(p, s)
	p.mu.Lock()
	old, run := p.conn.Load(), s.peerRun
	crossed := old != nil && run == old.peerRun && time.Since(old.opened) < p.link.cfg.patience(crossedBeats)
	unwanted := run < p.run || old != nil && run < old.peerRun || crossed && old.preferred && !c.preferred
	if !unwanted {
		p.conn.Store(c)
		p.problem.Store(nil)
	}
	p.mu.Unlock()
	if !unwanted && old != nil {
		old.close(nil)
	}
	// Whatever changed during the handshake did not find the connection.
	if unwanted || !c.recheck() || !p.link.spawn(c.serve) {
		c.close(nil)
		c.release()
		return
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
