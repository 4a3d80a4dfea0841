package stream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/mts"
)

// certified is a certificate for a name, from the first of the authorities that it trusts.
func certified(name string, authorities *keyring.Ring) mts.Credentials {
	c, _ := pki.NewKeeper(name, authorities, nil).Credentials(pki.Files{})
	return c
}

func withTLS(c mts.Credentials, auth mts.ClientAuth) func(*Config) {
	return func(cfg *Config) { cfg.TLS, cfg.ClientAuth = c, auth }
}

// anonymous shows no certificate.
type anonymous struct{ mts.Credentials }

func (anonymous) Certificate() (*tls.Certificate, error) { return new(tls.Certificate), nil }

func TestCertificatesMustBeTrustedAndTheNodesOwn(t *testing.T) {
	for _, c := range []struct {
		dialler, listener string // the names in their certificates
		auth              mts.ClientAuth
		problem           string
	}{
		{"a", "b", mts.NeedClient, ""},
		{"127.0.0.1", "127.0.0.1", mts.NeedClient, ""},
		{"a", "c", mts.NeedClient, "not for b or 127.0.0.1"},
		{"a", "foreign b", mts.NoClient, "does not come from"},
		{"c", "b", mts.NeedClient, "not that of node a"},
		{"c", "b", mts.WantClient, "not that of node a"},
		{"foreign a", "b", mts.WantClient, "does not accept this node's certificate"},
		{"foreign a", "b", mts.NoClient, ""},
		{"", "b", mts.NeedClient, "does not accept this node's certificate"},
		{"", "b", mts.WantClient, ""},
	} {
		inWorld(t, func(w *world) {
			as := func(name string) func(*Config) {
				if name, foreign := strings.CutPrefix(name, "foreign "); foreign {
					return withTLS(certified(name, keyring.New("theirs", "ours")), c.auth)
				} else if name == "" {
					return withTLS(anonymous{certified("a", keyring.New("ours"))}, c.auth)
				}
				return withTLS(certified(name, keyring.New("ours")), c.auth)
			}
			a, b := open(w.T, w.env("a"), as(c.dialler)), open(w.T, w.env("b"), as(c.listener))
			b.SetAddress("a", 1, a.Address())
			_, err := a.peer("b").dial(b.Address())
			synctest.Wait()
			if admitted := len(b.connected) > 0; admitted != (c.problem == "") || !admitted && !strings.Contains(fmt.Sprint(err), c.problem) {
				w.Errorf("%+v: got %v", c, err)
			}
		})
	}
}

func TestACertificateThatIsNoLongerTrustedLosesItsConnection(t *testing.T) {
	for _, distrusts := range []int{0, 1} {
		inWorld(t, func(w *world) {
			rings := []*keyring.Ring{keyring.New("old"), keyring.New("old")}
			a := open(w.T, w.env("a"), withTLS(certified("a", rings[0]), mts.NeedClient))
			b := open(w.T, w.env("b"), withTLS(certified("b", rings[1]), mts.NeedClient))
			a.connect(b)
			rings[distrusts].Set("new", "old")
			if synctest.Wait(); a.peer("b").conn.Load() == nil || !a.Encrypts() {
				w.Fatal("there is no encrypted connection")
			}
			rings[distrusts].Set("new")
			if synctest.Wait(); a.peer("b").conn.Load() != nil || b.peer("a").conn.Load() != nil {
				w.Error("the connection stayed")
			}
		})
	}
}

func TestTheProofIsBoundToTheTLSSession(t *testing.T) {
	inWorld(t, func(w *world) {
		ring := keyring.New("authority")
		b := open(w.T, w.env("b", "one"), withTLS(certified("b", ring), mts.NeedClient))
		var relays sync.WaitGroup
		defer relays.Wait()
		// The relay has a good certificate at each end, and lacks only the secret.
		a := open(w.T, w.env("a", "one"), withTLS(certified("a", ring), mts.NeedClient), func(c *Config) {
			dial := c.Dial
			c.Dial = func(ctx context.Context, node, address string) (net.Conn, error) {
				onward, err := dial(ctx, node, address)
				near, far := net.Pipe()
				in, out := tls.Server(far, mts.ServerTLS(certified("b", ring), mts.NoClient)), tls.Client(onward, mts.ClientTLS(certified("a", ring)))
				relays.Go(func() { _, _ = io.Copy(in, out); _ = far.Close() })
				relays.Go(func() { _, _ = io.Copy(out, in); _ = onward.Close() })
				return near, err
			}
		})
		if _, err := a.peer("b").dial(b.Address()); err == nil || !strings.Contains(err.Error(), "different secrets") {
			w.Errorf("through a relay: %v", err)
		}
	})
}

func TestAHiddenCertificateIsShownOnlyForTheSecret(t *testing.T) {
	inWorld(t, func(w *world) {
		own := certified("b", keyring.New("one"))
		b := open(w.T, w.env("b", "one", "next"), withTLS(own, mts.NeedClient), func(c *Config) { c.HideCertificate = true })
		for name, want := range map[string]bool{"": false, "b": false, knock("two", "b"): false, knock("one", "c"): false, knock("next", "b"): true} {
			socket, _ := w.network.Host("visitor").Dial(w.Context(), b.Address())
			client := tls.Client(socket, &tls.Config{InsecureSkipVerify: true, ServerName: name})
			err := client.Handshake()
			state := client.ConnectionState()
			if _ = socket.Close(); err != nil || state.Version != tls.VersionTLS13 || (own.Verify(state.PeerCertificates) == nil) != want {
				w.Errorf("asked for %q, the error is %v; the certificate should be the node's: %t", name, err, want)
			}
		}
	})
}

// expiring stops trusting anybody at some time, and does not announce that.
type expiring struct {
	mts.Credentials
	at time.Time
}

func (e expiring) Verify(chain []*x509.Certificate, names ...string) error {
	if time.Now().After(e.at) {
		return errors.New("expired")
	}
	return e.Credentials.Verify(chain, names...)
}

func TestAnExpiredCertificateIsNoticed(t *testing.T) {
	inWorld(t, func(w *world) {
		ring := keyring.New("authority")
		a := open(w.T, w.env("a"), withTLS(expiring{certified("a", ring), time.Now().Add(time.Second)}, mts.NeedClient))
		a.connect(open(w.T, w.env("b"), withTLS(certified("b", ring), mts.NeedClient)))
		if time.Sleep((resetBeats + 1) * defaultBeat); !strings.Contains(a.peer("b").Report().Problem, "no longer trusted: expired") {
			w.Errorf("%+v", a.peer("b").Report())
		}
	})
}

func TestWhatADirectWriteLeavesFollowsInOrder(t *testing.T) {
	ring := keyring.New("authority")
	for _, encrypted := range []bool{false, true} {
		ends := map[string]*end{}
		for _, node := range []string{"a", "b"} {
			ends[node] = open(t, environment(node, netx.System{}), func(c *Config) {
				if c.Beat = maxBeat; encrypted {
					c.TLS = certified(node, ring)
				}
			})
		}
		ends["a"].connect(ends["b"])
		c, short := ends["a"].peer("b").conn.Load(), 0
		if c.socket.raw == nil {
			t.Skip("this system has no direct writes")
		}
		c.mu.Lock()
		raw := c.socket.raw
		c.socket.raw = func(p []byte) int { short++; return raw(p[:len(p)/2]) }
		c.mu.Unlock()
		ch := &mts.Channel{From: "x", To: "y"}
		for seq := uint64(1); short < 10; seq++ {
			c.invited.Store(true)
			ends["a"].send(ch, seq, "text")
			select {
			case e := <-ends["b"].arrived:
				if e.Seq != seq {
					t.Fatalf("message %d came in place of %d", e.Seq, seq)
				}
			case <-c.closed:
				t.Fatalf("the connection broke: %+v", ends["b"].peer("a").Report())
			}
		}
	}
}

func TestNamesOfANode(t *testing.T) {
	for address, want := range map[string][]string{
		"example.test:80": {"a", "example.test"}, "[::1]:80": {"a", "::1"}, "https://example.test/rove": {"a", "example.test"},
		"/run/a.sock": {"a"}, "": {"a"},
	} {
		if got := namesOf("a", address); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", address, got)
		}
	}
}
