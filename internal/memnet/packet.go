package memnet

import (
	"bytes"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	maxPacket    = 65507 // as for UDP
	packetBuffer = 4096  // unread packets that a socket holds; more are dropped
)

type packet struct {
	data    []byte
	from    uint16
	arrives time.Time
}

type packetConn struct {
	host    *Host
	addr    netip.AddrPort
	queue   []packet // by time of arrival
	changed *sync.Cond
	closed  bool

	readBy, writeBy time.Time
}

func newPacketConn(h *Host, addr netip.AddrPort) *packetConn {
	return &packetConn{host: h, addr: addr, changed: sync.NewCond(&h.net.mu)}
}

func (s *packetConn) ReadFrom(b []byte) (int, net.Addr, error) {
	s.host.net.mu.Lock()
	defer s.host.net.mu.Unlock()
	for {
		if err := s.unusable("read", s.readBy); err != nil {
			return 0, nil, err
		}
		var next packet
		if len(s.queue) > 0 {
			next = s.queue[0]
		}
		if due(next.arrives) {
			s.queue[0] = packet{}
			s.queue = s.queue[1:]
			return copy(b, next.data), net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback, next.from)), nil
		}
		await(s.changed, s.readBy, next.arrives)
	}
}

// WriteTo never blocks, and succeeds whether or not the packet will arrive.
func (s *packetConn) WriteTo(b []byte, addr net.Addr) (int, error) {
	to, err := parse(addr.String())
	if len(b) > maxPacket {
		err = syscall.EMSGSIZE
	}
	if err != nil {
		return 0, &net.OpError{Op: "write", Net: "udp", Addr: addr, Err: err}
	}
	n := s.host.net
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := s.unusable("write", s.writeBy); err != nil {
		return 0, err
	}
	target := n.sockets[int(to.Port())]
	if target == nil {
		return len(b), nil
	}
	link := between(s.host.name, target.host.name)
	if n.severed[link] || n.chance(n.faults[link].Loss) {
		return len(b), nil
	}
	data := bytes.Clone(b)
	target.enqueue(packet{data, s.addr.Port(), time.Now().Add(n.latency(link))})
	if n.chance(n.faults[link].Duplicate) {
		target.enqueue(packet{data, s.addr.Port(), time.Now().Add(n.latency(link))})
	}
	return len(b), nil
}

func (s *packetConn) enqueue(p packet) {
	if len(s.queue) >= packetBuffer {
		return
	}
	i := len(s.queue)
	for i > 0 && s.queue[i-1].arrives.After(p.arrives) {
		i--
	}
	s.queue = slices.Insert(s.queue, i, p)
	s.changed.Broadcast()
}

func (s *packetConn) unusable(op string, deadline time.Time) error {
	err := os.ErrDeadlineExceeded
	if s.closed {
		err = net.ErrClosed
	} else if !due(deadline) {
		return nil
	}
	return &net.OpError{Op: op, Net: "udp", Source: s.LocalAddr(), Err: err}
}

func (s *packetConn) Close() error {
	s.host.net.mu.Lock()
	defer s.host.net.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	s.shut()
	return nil
}

func (s *packetConn) shut() {
	s.closed, s.queue = true, nil
	delete(s.host.net.sockets, int(s.addr.Port()))
	s.changed.Broadcast()
}

func (s *packetConn) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(s.addr) }

func (s *packetConn) SetDeadline(t time.Time) error {
	_ = s.SetWriteDeadline(t)
	return s.SetReadDeadline(t)
}

func (s *packetConn) SetReadDeadline(t time.Time) error {
	return setDeadline(&s.readBy, t, s.changed)
}

func (s *packetConn) SetWriteDeadline(t time.Time) error {
	return setDeadline(&s.writeBy, t, s.changed)
}
