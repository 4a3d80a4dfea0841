package security

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const oldSecret, newSecret = "the-first-secret-of-the-shop", "the-second-secret-of-the-shop"

type (
	tick     struct{}
	halt     struct{}
	numbered struct {
		N    int
		Text string
	}
	// peer sends numbers to another, and checks those that it gets.
	peer struct {
		To        string
		Sent, Got int
		Faults    []string
		Halted    bool
	}
)

const payload = "confidential-payload"

func (p *peer) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started, tick:
		if !p.Halted && p.To != "" {
			p.Sent++
			ctx.After(100*time.Millisecond, tick{})
			return ctx.Send(p.To, numbered{p.Sent, payload})
		}
	case numbered:
		if p.Got++; m.N != p.Got {
			p.Faults = append(p.Faults, fmt.Sprint(m.N, " in place of ", p.Got))
		}
	case agent.Undeliverable:
		p.Faults = append(p.Faults, m.Err.Error())
	case halt:
		p.Halted = true
		return ctx.Reply(*p)
	}
	return nil
}

var kinds = node.WithKinds(agent.NewKind[peer]("peer", tick{}, halt{}, numbered{}, peer{}))

// file has three nodes with the same settings, whose agents send in a circle.
func file(settings string) string {
	text := "society: emporium\nnodes:\n"
	for _, names := range [][2]string{{"alpha", "bravo"}, {"bravo", "charlie"}, {"charlie", "alpha"}} {
		text += fmt.Sprintf("  - {name: %[1]s, agents: [{name: %[1]s-agent, kind: peer, params: {To: %[2]s-agent}}], %[3]s}\n",
			names[0], names[1], strings.ReplaceAll(settings, "NODE", names[0]))
	}
	return text
}

// expectAllDelivered ends the traffic of [file].
func expectAllDelivered(t *testing.T, s *nodetest.Society) {
	t.Helper()
	ask := func(name string) peer { return nodetest.Ask[peer](s, "alpha", name+"-agent", halt{}) }
	for from, to := range map[string]string{"alpha": "bravo", "bravo": "charlie", "charlie": "alpha"} {
		sent := ask(from).Sent
		s.Await(func() error {
			if got := ask(to); got.Got != sent || sent < 10 || len(got.Faults) > 0 {
				return fmt.Errorf("%s sent %d, and %s has %+v", from, sent, to, got)
			}
			return nil
		})
	}
}

// record is a log, or all that has crossed a network.
type record struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (r *record) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(b)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

func (r *record) asLog() node.Option {
	return node.WithLogger(slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug})))
}

// asTap records the packets that a node sends, and both directions of what it dials.
func (r *record) asTap() node.Option {
	return func(o *setup.Options) { o.Network = tap{o.Network, r} }
}

type tap struct {
	netx.Network
	to *record
}

func (t tap) Dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := t.Network.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return tappedConn{conn, t.to}, nil
}

func (t tap) ListenPacket(addr string) (net.PacketConn, error) {
	conn, err := t.Network.ListenPacket(addr)
	return tappedSocket{conn, t.to}, err
}

type tappedConn struct {
	net.Conn
	to *record
}

func (c tappedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	_, _ = c.to.Write(b[:n])
	return n, err
}

func (c tappedConn) Write(b []byte) (int, error) {
	_, _ = c.to.Write(b)
	return c.Conn.Write(b)
}

type tappedSocket struct {
	net.PacketConn
	to *record
}

func (c tappedSocket) WriteTo(b []byte, addr net.Addr) (int, error) {
	_, _ = c.to.Write(b)
	return c.PacketConn.WriteTo(b, addr)
}

func lacks(t *testing.T, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if i := strings.Index(text, word); i >= 0 || text == "" {
			t.Errorf("%s is empty, or has %q: %.300q", what, word, text[max(0, i-100):])
		}
	}
}

// says checks for a part of an error's text, or for no error.
func says(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
}
