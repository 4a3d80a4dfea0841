package memnet

import (
	"net"
	"net/netip"
	"sync"
)

type listener struct {
	host    *Host
	addr    netip.AddrPort
	waiting []*conn
	changed *sync.Cond
	closed  bool
}

func newListener(h *Host, addr netip.AddrPort) *listener {
	return &listener{host: h, addr: addr, changed: sync.NewCond(&h.net.mu)}
}

// connect queues one end of a new stream for Accept and returns the other.
func (l *listener) connect(from *Host) *conn {
	n := from.net
	link := between(from.name, l.host.name)
	near, far := newConn(from, link, n.freePort()), newConn(l.host, link, l.addr.Port())
	near.peer, far.peer = far, near
	l.waiting = append(l.waiting, far)
	l.changed.Broadcast()
	return near
}

func (l *listener) Accept() (net.Conn, error) {
	l.host.net.mu.Lock()
	defer l.host.net.mu.Unlock()
	for len(l.waiting) == 0 {
		if l.closed {
			return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: l.Addr(), Err: net.ErrClosed}
		}
		l.changed.Wait()
	}
	c := l.waiting[0]
	l.waiting[0] = nil
	l.waiting = l.waiting[1:]
	return c, nil
}

func (l *listener) Close() error {
	l.host.net.mu.Lock()
	defer l.host.net.mu.Unlock()
	if l.closed {
		return net.ErrClosed
	}
	l.shut()
	return nil
}

func (l *listener) shut() {
	n := l.host.net
	l.closed = true
	delete(n.listeners, int(l.addr.Port()))
	for _, c := range l.waiting {
		c.peer.in.abort(n.severed[c.link])
		c.shut()
	}
	l.waiting = nil
	l.changed.Broadcast()
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.addr) }
