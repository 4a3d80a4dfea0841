// Package netx is the network as gossip and links see it, so that tests can
// put an in-memory one in its place.
package netx

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// Network opens streams and packet sockets at host:port addresses.
type Network interface {
	Listen(addr string) (net.Listener, error)
	ListenPacket(addr string) (net.PacketConn, error)
	Dial(ctx context.Context, addr string) (net.Conn, error)
}

// System is the operating system's TCP and UDP.
type System struct{}

// Listen opens a TCP listener.
func (System) Listen(addr string) (net.Listener, error) {
	l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", addr)
	return l, listenError(addr, err)
}

// ListenPacket opens a UDP socket.
func (System) ListenPacket(addr string) (net.PacketConn, error) {
	c, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp", addr)
	return c, listenError(addr, err)
}

// Dial opens a TCP connection.
func (System) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", addr)
}

// listenError keeps the address and the innermost cause, which is all that an
// operator needs of the four layers that package net reports.
func listenError(addr string, err error) error {
	if err == nil {
		return nil
	}
	for inner := errors.Unwrap(err); inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return fmt.Errorf("cannot listen on %s: %w", addr, err)
}

// Advertise returns the address that peers should dial for a socket: the
// configured one, with the bound port in place of port 0, or else the bound
// address. It refuses a wildcard, naming the setting that would mend it.
func Advertise(bound net.Addr, configured, setting string) (string, error) {
	addr := configured
	if addr == "" {
		addr = bound.String()
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	if ip, err := netip.ParseAddr(host); host == "" || err == nil && ip.IsUnspecified() {
		return "", fmt.Errorf("other nodes cannot dial %s: set %s to an address at which they reach this node", addr, setting)
	}
	if port == "0" {
		if _, port, err = net.SplitHostPort(bound.String()); err != nil {
			return "", fmt.Errorf("%s: %w", setting, err)
		}
	}
	return net.JoinHostPort(host, port), nil
}

// ExposureHint says how to be allowed to listen beyond loopback.
const ExposureHint = "set ROVE_SECRET to one from the command keygen or, on a network that you trust, give insecure: true or --insecure"

// Loopback reports whether only this machine can reach a host. Of names it takes
// only localhost for that, since what the others lead to can change.
func Loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.Unmap().IsLoopback()
}
