package cluster_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/netx"
)

func onLoopback(name string, seeds ...string) cluster.Config {
	return cluster.Config{Society: "shop", Name: name, Secrets: keyring.New("open sesame").All, Seeds: seeds}
}

func TestALifeOnRealSockets(t *testing.T) {
	cfg, inbox := withInbox(onLoopback("a"))
	cfg.Advertise = "localhost:0"
	a := start(t, cfg)
	_, port, _ := net.SplitHostPort(a.Self().Gossip)
	began := time.Now()
	b, c := start(t, onLoopback("b", "localhost:"+port)), start(t, onLoopback("c", a.Self().Gossip))
	expect(t, 10*time.Second, "a b c", a, b, c)
	t.Logf("two joins took %v", time.Since(began))
	exchange(t, c, "a", inbox)

	began = time.Now()
	if err := c.Leave(t.Context()); err != nil {
		t.Fatal(err)
	}
	_ = c.Close()
	t.Logf("the leave took %v", time.Since(began))
	expect(t, 10*time.Second, "a b c:left", a, b)

	began = time.Now()
	_ = b.Close()
	expect(t, 20*time.Second, "a b:failed c:left", a)
	t.Logf("the failure was found after %v", time.Since(began))
}

func TestABusyPortGivesOneLine(t *testing.T) {
	udp, err := netx.System{}.ListenPacket("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = udp.Close() }()
	for _, busy := range []string{udp.LocalAddr().String(), start(t, onLoopback("a")).Self().Gossip} {
		cfg := onLoopback("b")
		cfg.Listen = busy
		equal(t, "error", refusal(t, cfg).Error(), "gossip: cannot listen on "+busy+": address already in use")
	}
}

// natted is a host's network on which only advertised addresses can be reached.
// A node's real port starts with 7, and its advertised one with 8.
type natted struct {
	netx.Network
	t *testing.T
}

func (n natted) check(to string) {
	if !strings.HasPrefix(to, "127.0.0.1:8") {
		n.t.Errorf("%s is not an advertised address", to)
	}
}

func (n natted) Dial(ctx context.Context, to string) (net.Conn, error) {
	n.check(to)
	return n.Network.Dial(ctx, to)
}

func (n natted) ListenPacket(at string) (net.PacketConn, error) {
	conn, err := n.Network.ListenPacket(at)
	return nattedPackets{conn, n}, err
}

type nattedPackets struct {
	net.PacketConn
	network natted
}

func (p nattedPackets) WriteTo(b []byte, to net.Addr) (int, error) {
	p.network.check(to.String())
	return p.PacketConn.WriteTo(b, to)
}

// forward passes streams and packets one way, from a new public address to a
// host's real one.
func (s society) forward(host string) (public string) {
	public = strings.Replace(addr(host), ":7", ":8", 1)
	network := s.net.Host("forwarder")
	l, _ := network.Listen(public)
	packets, _ := network.ListenPacket(public)
	target, _ := net.ResolveUDPAddr("udp", addr(host))
	var wg sync.WaitGroup
	s.Cleanup(func() {
		_, _ = l.Close(), packets.Close()
		wg.Wait()
	})
	wg.Go(func() {
		buf := make([]byte, 2000)
		for n, _, err := packets.ReadFrom(buf); err == nil; n, _, err = packets.ReadFrom(buf) {
			_, _ = packets.WriteTo(buf[:n], target)
		}
	})
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	wg.Go(func() {
		for in, err := l.Accept(); err == nil; in, err = l.Accept() {
			out, err := network.Dial(s.Context(), addr(host))
			if err != nil {
				_ = in.Close()
				continue
			}
			wg.Go(func() { pump(in, out) })
			wg.Go(func() { pump(out, in) })
		}
	})
	return public
}

func TestBehindForwardersOnlyAdvertisedAddressesAreUsed(t *testing.T) {
	inSociety(t, func(s society) {
		var nodes []*cluster.Cluster
		var inbox chan message
		for _, host := range letters("abc") {
			cfg := s.config(host)
			cfg.Listen = strings.Replace(cfg.Listen, "127.0.0.1", "0.0.0.0", 1)
			cfg.Advertise, cfg.Network = s.forward(host), natted{cfg.Network, s.T}
			if len(nodes) > 0 {
				cfg.Seeds = []string{nodes[0].Self().Gossip}
			}
			cfg, inbox = withInbox(cfg)
			nodes = append(nodes, s.start(cfg))
		}
		heard := history(nodes[1], "c")
		exchange(s.T, nodes[1], "c", inbox)
		time.Sleep(time.Minute)
		s.leave(nodes[2])
		equal(s, "history", heard(), "c c:left")
	})
}
