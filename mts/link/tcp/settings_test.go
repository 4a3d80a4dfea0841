package tcp_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/tcp"
)

// environment has certificates, and no secret.
func environment(node string, network netx.Network) mts.Env {
	return mts.Env{
		Node: node, Network: network, Secrets: keyring.New(), Logger: slog.New(slog.DiscardHandler),
		Credentials: func(keyStore, trustStore string) (mts.Credentials, error) {
			if keyStore != "mine" || trustStore != "theirs" {
				return nil, errors.New("no such stores")
			}
			return pki.NewKeeper(node, keyring.New("authority"), nil).Credentials(pki.Files{})
		},
	}
}

const stores = `"keystore": "mine", "truststore": "theirs"`

func TestBadSettingsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		`"cost": -1`:               "cost: -1 is not from 1 to",
		`"frame": "1MiB"`:          "frame: 1MiB is not from 1KiB to 256KiB",
		`"send_buffer": "1KiB"`:    "send_buffer: 1KiB is not from 4KiB",
		`"receive_buffer": "2GiB"`: "receive_buffer: 2GiB is not from",
		`"clients": "maybe"`:       "need, want or none",
		`"advertise": "0.0.0.0:1"`: "other nodes cannot dial",
		`"keystore": "another"`:    "no such stores",
	} {
		if !strings.Contains(settings, "keystore") {
			settings += ", " + stores
		}
		if _, err := tcp.TLSPlugin().New([]byte("{"+settings+"}"), environment("a", memnet.New(1).Host("a"))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

func TestAnOpenDoorIsPointedOut(t *testing.T) {
	for clients, want := range map[string]bool{"need": false, "want": true, "none": true} {
		var log strings.Builder
		env := environment("a", memnet.New(1).Host("a"))
		env.Logger = slog.New(slog.NewTextHandler(&log, nil))
		link, err := tcp.TLSPlugin().New([]byte(`{"clients": "`+clients+`", `+stores+"}"), env)
		if err != nil || link.Close() != nil || strings.Contains(log.String(), "can claim to be any node") != want {
			t.Errorf("%s: %v, and the log %q", clients, err, &log)
		}
	}
}

// sized is a network whose connections tell the sizes that their buffers are given.
type (
	sized struct {
		netx.Network
		sizes chan int
	}
	sizedListener struct {
		net.Listener
		sizes chan int
	}
	sizedConn struct {
		net.Conn
		sizes chan int
	}
)

func (n sized) Dial(ctx context.Context, address string) (net.Conn, error) {
	c, err := n.Network.Dial(ctx, address)
	return sizedConn{c, n.sizes}, err
}

func (n sized) Listen(address string) (net.Listener, error) {
	l, err := n.Network.Listen(address)
	return sizedListener{l, n.sizes}, err
}

func (l sizedListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return sizedConn{c, l.sizes}, err
}

func (c sizedConn) SetWriteBuffer(n int) error { c.sizes <- n; return nil }
func (c sizedConn) SetReadBuffer(n int) error  { c.sizes <- -n; return nil }

type idle struct{ mts.Inlet }

func (idle) Connected(string) {}

func TestBuffersAreSetAtBothEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, sizes := memnet.New(1), make(chan int, 10)
		open := func(node, settings string) mts.Link {
			link, err := tcp.Plugin().New([]byte(settings), environment(node, sized{network.Host(node), sizes}))
			if err != nil {
				t.Fatal(err)
			}
			link.Start(idle{})
			t.Cleanup(func() { _ = link.Close() })
			return link
		}
		a, b := open("a", `{"send_buffer": "8KiB", "cost": 3}`), open("b", `{"receive_buffer": "1MiB"}`)
		a.SetAddress("b", 0, b.Address())
		a.Peer("b").Cost()
		if synctest.Wait(); len(sizes) != 2 || <-sizes+<-sizes != 8<<10-1<<20 || a.Peer("b").Cost() != 3 || a.(mts.Encrypter).Encrypts() {
			t.Errorf("the buffers or the cost (%d) are not as set", a.Peer("b").Cost())
		}
	})
}
