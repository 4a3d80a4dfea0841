package node

import (
	"errors"
	"fmt"
	"net"

	"github.com/rove-agents/rove/internal/netx"
)

// confined is the network of a node with no secret, as its plug-ins get it. The
// configuration's check sees only "listen", and theirs may have another name.
type confined struct{ netx.Network }

func (c confined) Listen(addr string) (net.Listener, error) {
	if err := checkConfined(addr); err != nil {
		return nil, err
	}
	l, err := c.Network.Listen(addr)
	if err != nil {
		return nil, err
	}
	if err := checkConfined(l.Addr().String()); err != nil { // localhost need not be what it says
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (c confined) ListenPacket(addr string) (net.PacketConn, error) {
	if err := checkConfined(addr); err != nil {
		return nil, err
	}
	conn, err := c.Network.ListenPacket(addr)
	if err != nil {
		return nil, err
	}
	if err := checkConfined(conn.LocalAddr().String()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func checkConfined(addr string) error {
	host, _, err := net.SplitHostPort(addr)
	switch {
	case err != nil:
		return fmt.Errorf("cannot listen on %q: %w", addr, err)
	case !netx.Loopback(host):
		return fmt.Errorf("will not listen on %s, beyond loopback, with no secret; %s", addr, netx.ExposureHint)
	}
	return nil
}

func (s *starter) pluginNetwork() netx.Network {
	if s.self.Insecure || s.config.Secret() != "" {
		return s.Network
	}
	return confined{s.Network}
}
