package memnet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	firstFreePort = 32768
	freePorts     = 65536 - firstFreePort
	dialTimeout   = 30 * time.Second
	backlog       = 1024
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Host is one life of one host. It implements netx.Network.
type Host struct {
	net  *Net
	name string
	dead bool
}

// Listen accepts streams at addr; port 0 picks a free one.
func (h *Host) Listen(addr string) (net.Listener, error) {
	n := h.net
	n.mu.Lock()
	defer n.mu.Unlock()
	at, err := bind(h, addr, n.listeners)
	if err != nil {
		return nil, err
	}
	l := newListener(h, at)
	n.listeners[int(at.Port())] = l
	n.lastOwner[int(at.Port())] = h.name
	return l, nil
}

// ListenPacket opens a packet socket at addr; port 0 picks a free one.
func (h *Host) ListenPacket(addr string) (net.PacketConn, error) {
	n := h.net
	n.mu.Lock()
	defer n.mu.Unlock()
	at, err := bind(h, addr, n.sockets)
	if err != nil {
		return nil, err
	}
	s := newPacketConn(h, at)
	n.sockets[int(at.Port())] = s
	return s, nil
}

// Dial opens a stream, which takes one round trip. Across a partition it waits
// until that heals, ctx ends or 30 seconds have passed.
func (h *Host) Dial(ctx context.Context, addr string) (net.Conn, error) {
	to, err := parse(addr)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: err}
	}
	c, err := h.connect(ctx, int(to.Port()))
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(to), Err: err}
	}
	return c, nil
}

func (h *Host) connect(ctx context.Context, port int) (*conn, error) {
	n := h.net
	defer context.AfterFunc(ctx, func() { signal(n.rerouted) })()
	n.mu.Lock()
	defer n.mu.Unlock()
	link := between(h.name, n.lastOwner[port])
	answered := time.Now().Add(n.latency(link) + n.latency(link))
	giveUp := time.Now().Add(dialTimeout)
	for {
		switch {
		case h.dead:
			return nil, syscall.ENETDOWN
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case due(giveUp):
			return nil, os.ErrDeadlineExceeded
		case n.severed[between(h.name, n.lastOwner[port])]:
			await(n.rerouted, giveUp)
		case !due(answered):
			await(n.rerouted, answered, giveUp)
		default:
			l := n.listeners[port]
			if l == nil || n.blocked[port] || len(l.waiting) >= backlog {
				return nil, syscall.ECONNREFUSED
			}
			return l.connect(h), nil
		}
	}
}

// bind checks that h may use addr, given the ports that are taken.
func bind[S any](h *Host, addr string, taken map[int]*S) (netip.AddrPort, error) {
	at, err := parse(addr)
	if err == nil && at.Port() == 0 {
		at = netip.AddrPortFrom(at.Addr(), h.net.freePort())
	}
	switch {
	case err != nil:
	case h.dead:
		err = syscall.ENETDOWN
	case at.Port() == 0 || taken[int(at.Port())] != nil:
		err = syscall.EADDRINUSE
	default:
		return at, nil
	}
	return at, fmt.Errorf("cannot listen on %s: %w", addr, err)
}

// freePort goes round the range, so that a port is reused as late as possible.
// It returns 0 if all are taken.
func (n *Net) freePort() uint16 {
	for range freePorts {
		port := firstFreePort + n.lastPort%freePorts
		n.lastPort++
		if n.listeners[port] == nil && n.sockets[port] == nil {
			return uint16(port)
		}
	}
	return 0
}

// parse accepts the loopback address, by number or name, and the wildcards.
func parse(addr string) (netip.AddrPort, error) {
	host, portText, err := net.SplitHostPort(addr)
	if err != nil {
		return netip.AddrPort{}, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return netip.AddrPort{}, &net.AddrError{Err: "invalid port", Addr: addr}
	}
	switch host {
	case "127.0.0.1", "localhost":
		return netip.AddrPortFrom(loopback, uint16(port)), nil
	case "", "0.0.0.0", "::":
		return netip.AddrPortFrom(netip.IPv4Unspecified(), uint16(port)), nil
	}
	return netip.AddrPort{}, &net.AddrError{Err: "the in-memory network has only 127.0.0.1", Addr: addr}
}
