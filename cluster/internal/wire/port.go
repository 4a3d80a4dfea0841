package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/netx"
)

const (
	// MaxPacket is the most that one packet carries. Sealed, it fits the 1,400
	// bytes that any network passes whole.
	MaxPacket = 1400 - sealOverhead - 1
	// StreamTimeout is the deadline with which a stream is handed over.
	StreamTimeout = 10 * time.Second

	connectTimeout   = 2 * time.Second
	handshakeTimeout = 5 * time.Second
)

// Config describes a port and the run behind it.
type Config struct {
	Network           netx.Network
	Listen, Advertise string
	Society, ID       string
	// Secrets is asked at every use. It may be nil.
	Secrets func() []string
}

// Port is a bound gossip port.
type Port struct {
	// Addr is where peers reach it.
	Addr netip.AddrPort

	cfg      Config
	derived  atomic.Pointer[keys]
	listener net.Listener
	packets  net.PacketConn
}

// Open binds the port for TCP and UDP. The caller must then call Serve, which
// releases it.
func Open(ctx context.Context, cfg Config) (*Port, error) {
	p := &Port{cfg: cfg}
	err := p.bind()
	if err != nil {
		return nil, err
	}
	if p.Addr, err = p.advertised(ctx); err != nil {
		p.close()
		return nil, err
	}
	if udp, ok := p.packets.(*net.UDPConn); ok {
		_ = udp.SetReadBuffer(2 << 20) // a smaller one only loses more of a burst
	}
	return p, nil
}

// bind tries several ports if the choice is free, since one that is free for
// TCP may be taken for UDP.
func (p *Port) bind() error {
	_, port, err := net.SplitHostPort(p.cfg.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	for try := 1; ; try++ {
		if p.listener, err = p.cfg.Network.Listen(p.cfg.Listen); err != nil {
			return err
		}
		if p.packets, err = p.cfg.Network.ListenPacket(p.listener.Addr().String()); err == nil {
			return nil
		}
		_ = p.listener.Close()
		if port != "0" || try == 20 {
			return err
		}
	}
}

func (p *Port) advertised(ctx context.Context) (netip.AddrPort, error) {
	addr, err := netx.Advertise(p.listener.Addr(), p.cfg.Advertise, "advertise")
	if err != nil {
		return netip.AddrPort{}, err
	}
	found, err := Resolve(ctx, addr)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("advertise: %w", err)
	}
	return found[0], nil
}

func (p *Port) close() {
	_ = p.listener.Close()
	_ = p.packets.Close()
}

// SendPacket hands up to MaxPacket bytes to the network, which may lose them.
func (p *Port) SendPacket(to netip.AddrPort, purpose Purpose, payload []byte) error {
	plain := append([]byte{byte(purpose)}, payload...)
	_, err := p.packets.WriteTo(p.keys().packets[0].Seal(nil, nil, plain, nil), net.UDPAddrFromAddrPort(to))
	return err
}

// Dial returns a stream to a node that has proved to be of this society. The
// stream is closed when ctx ends, at the latest.
func (p *Port) Dial(ctx context.Context, to netip.AddrPort, purpose Purpose) (*Stream, error) {
	s, _, err := dial(ctx, p.cfg, p.keys(), to, purpose)
	return s, err
}

// Society asks the node at an address for the name of its society, and checks
// that it would admit a node with cfg's secret.
func Society(ctx context.Context, cfg Config, at netip.AddrPort) (string, error) {
	s, society, err := dial(ctx, cfg, newKeys(cfg.Society, cfg.secrets()), at, ForNothing)
	if err != nil {
		return "", err
	}
	_ = s.Close()
	return society, nil
}

func dial(ctx context.Context, cfg Config, k *keys, to netip.AddrPort, purpose Purpose) (*Stream, string, error) {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	raw, err := cfg.Network.Dial(connecting, to.String())
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // callers name the address themselves
		}
		return nil, "", err
	}
	conn := closeWith(ctx, raw)
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	s, society, err := call(conn, cfg.Society, k, purpose)
	if err != nil {
		_ = conn.Close()
		return nil, "", err
	}
	_ = conn.SetDeadline(time.Now().Add(StreamTimeout))
	return s, society, nil
}

// boundConn is a connection that does not outlive a context.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func closeWith(ctx context.Context, conn net.Conn) net.Conn {
	return &boundConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() })}
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}
