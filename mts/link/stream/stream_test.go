package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/wire"
	"github.com/rove-agents/rove/proto/linkpb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// switches takes far more bytes on the wire than in memory.
type switches [60_000]struct{ FeatureEnabled bool }

var types, _ = codec.NewRegistry(switches{})

func environment(node string, network netx.Network) mts.Env {
	return mts.Env{Society: "s", Node: node, Run: 1, Logger: slog.New(slog.DiscardHandler), Network: network, Types: types, Secrets: keyring.New()}
}

// end is a link, and the inlet that it feeds.
type end struct {
	*link
	connected chan string
	arrived   chan *mts.Envelope
}

func (e *end) Connected(node string) { e.connected <- node }
func (*end) Acknowledged(mts.Ack)    {}

func (e *end) Deliver(f *mts.Frame) {
	for _, envelope := range f.Envelopes {
		e.arrived <- envelope
	}
}

func open(t *testing.T, env mts.Env) *end {
	t.Helper()
	listener, err := env.Network.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := New(env, Config{
		Type: "test", Cost: 10, Listener: listener, Address: listener.Addr().String(),
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) { return env.Network.Dial(ctx, address) },
	})
	e := &end{l.(*link), make(chan string, 100), make(chan *mts.Envelope, 100)}
	e.Start(e)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func (e *end) connect(to *end) {
	e.SetAddress(to.env.Node, to.env.Run, to.address)
	e.Peer(to.env.Node).Cost()
	<-e.connected
}

func (e *end) send(ch *mts.Channel, seq uint64, msg any) {
	p, _ := types.Pack(msg, false)
	envelope := new(mts.Spares).Arrived(ch, seq, &p, nil)
	e.Peer("b").Forward(&mts.Frame{Channel: ch, Low: 1, First: seq, Envelopes: []*mts.Envelope{envelope}})
}

func TestALargeMessageHoldsUpOnlyItsOwnChannel(t *testing.T) {
	a, b := open(t, environment("a", netx.System{})), open(t, environment("b", netx.System{}))
	a.connect(b)
	bulky, other := &mts.Channel{From: "x", To: "bulky"}, &mts.Channel{From: "x", To: "other"}
	a.send(bulky, 1, make([]byte, 40<<20))
	a.send(bulky, 2, "after it")
	a.send(other, 1, "small")
	for _, want := range []struct {
		to  string
		seq uint64
	}{{"other", 1}, {"bulky", 1}, {"bulky", 2}} {
		if e := <-b.arrived; e.Channel.To != want.to || e.Seq != want.seq {
			t.Fatalf("message %d for %s arrived in place of %v", e.Seq, e.Channel.To, want)
		}
	}
}

func TestAMessageThatGrowsWhenEncodedGoesInChunks(t *testing.T) {
	a, b := open(t, environment("a", netx.System{})), open(t, environment("b", netx.System{}))
	a.connect(b)
	a.send(&mts.Channel{From: "x", To: "y"}, 1, switches{59_999: {true}})
	select {
	case e := <-b.arrived:
		if msg, err := e.Payload.Value(); err != nil || !msg.(switches)[59_999].FeatureEnabled {
			t.Errorf("it arrived damaged: %v", err)
		}
	case <-a.connected:
		t.Error("it broke the connection")
	}
}

func TestGarbageEndsOnlyItsConnection(t *testing.T) {
	a, b := open(t, environment("a", netx.System{})), open(t, environment("b", netx.System{}))
	a.connect(b)
	var hello bytes.Buffer
	_ = writeRecord(&hello, &linkpb.Hello{Version: wire.Version, Society: "s", Node: "c", Peer: "b"})
	for _, garbage := range []string{
		"GET / HTTP/1.1\r\n\r\n", "\xff\xff\xff\xff", "\x00\x00\x00\x02\xff\xff",
		hello.String() + "\x7f\xff\xff\xff", hello.String() + "\x00\x00\x00\x02\x22\x7f",
	} {
		socket, err := netx.System{}.Dial(t.Context(), b.address)
		if err != nil {
			t.Fatal(err)
		}
		_ = socket.SetDeadline(time.Now().Add(handshakeTimeout / 2))
		_, _ = socket.Write([]byte(garbage))
		_, err = io.Copy(io.Discard, socket)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
			t.Errorf("after %q the connection stayed open", garbage)
		}
		_ = socket.Close()
	}
	a.send(&mts.Channel{From: "x", To: "y"}, 1, 1)
	<-b.arrived
}

func TestTheHandshakeSaysWhyItRefuses(t *testing.T) {
	for cause, change := range map[string]func(dialler, listener *mts.Env){
		`not of society \"t\"`:    func(d, _ *mts.Env) { d.Society = "t" },
		`the node is not \"b\"`:   func(_, l *mts.Env) { l.Node = "c" },
		"only one of the two":     func(d, _ *mts.Env) { d.Secret = "one" },
		"no proof of the secret":  func(d, l *mts.Env) { d.Secret, l.Secret = "one", "two" },
		`node \"b\" was not expe`: func(d, _ *mts.Env) { d.Node = "b" },
	} {
		dialler, listener := environment("a", netx.System{}), environment("b", netx.System{})
		change(&dialler, &listener)
		if err := open(t, dialler).peer("b").dial(open(t, listener).address); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
	l := link{env: environment("b", nil)}
	if err := l.check(&linkpb.Hello{Version: wire.Version + 1}, ""); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer version gave %v", err)
	}
}

func TestCrossedDialsLeaveOneConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := memnet.New(1)
		network.SetLink("a", "b", memnet.Faults{Delay: time.Millisecond})
		a, b := open(t, environment("a", network.Host("a"))), open(t, environment("b", network.Host("b")))
		var group sync.WaitGroup
		group.Go(func() { a.connect(b) })
		group.Go(func() { b.connect(a) })
		group.Wait()
		time.Sleep(time.Minute)
		ab, ba := a.peer("b").conn.Load(), b.peer("a").conn.Load()
		if ab == nil || ba == nil || !ab.preferred || !ba.preferred || time.Since(ab.opened) < time.Minute/2 {
			t.Errorf("the two ends have %+v and %+v", ab, ba)
		}
	})
}

// counting is a network that notes when it is asked to dial.
type counting struct {
	netx.Network
	dials chan time.Time
}

func (c counting) Dial(ctx context.Context, addr string) (net.Conn, error) {
	c.dials <- time.Now()
	return c.Network.Dial(ctx, addr)
}

func TestADeadAddressIsRetriedGentlyAndAReturnIsUsedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, dials := memnet.New(1), make(chan time.Time, 1000)
		var log bytes.Buffer
		env := environment("a", counting{network.Host("a"), dials})
		env.Logger = slog.New(slog.NewTextHandler(&log, nil))
		a := open(t, env)
		a.SetAddress("b", 1, "127.0.0.1:9")
		for range 100 {
			a.Peer("b").Cost()
			time.Sleep(time.Second)
		}
		synctest.Wait()
		gaps, last := map[time.Duration]bool{}, <-dials
		for len(dials) > 0 {
			next := <-dials
			gaps[next.Sub(last)], last = true, next
		}
		if lines := strings.Count(log.String(), "\n"); len(gaps) < 40 || len(gaps) > 110 || lines == 0 || lines > 4 {
			t.Errorf("100 s gave %d different pauses between dials, and %d lines of log", len(gaps), lines)
		}

		began := time.Now()
		a.connect(open(t, environment("b", network.Host("b"))))
		if waited := time.Since(began); waited > 0 {
			t.Errorf("the peer's return was noticed after %v", waited)
		}
	})
}

func TestAHalfOpenConnectionIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := memnet.New(1)
		a, b := open(t, environment("a", network.Host("a"))), open(t, environment("b", network.Host("b")))
		a.connect(b)
		if time.Sleep(time.Minute); a.peer("b").conn.Load() == nil {
			t.Fatal("an idle connection was closed")
		}
		network.Partition([]string{"a"}, []string{"b"})
		if time.Sleep((deadBeats + 2) * beat); a.Peer("b").Cost() != mts.Unusable {
			t.Fatal("a silent connection is still in use")
		}
	})
}

func FuzzHandshake(f *testing.F) {
	var opening bytes.Buffer
	_ = writeRecord(&opening, &linkpb.Hello{Version: wire.Version, Society: "s", Node: "a", Peer: "b", Nonce: []byte("n")})
	_ = writeRecord(&opening, &linkpb.Proof{Mac: make([]byte, 32)})
	f.Add(opening.Bytes())
	l := link{env: environment("b", nil)}
	l.env.Secret = "a secret that the input does not have"
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, expected := range []string{"", "a"} {
			socket := struct {
				io.Reader
				io.Writer
			}{bytes.NewReader(input), io.Discard}
			if hello, err := l.greet(socket, expected); err == nil {
				t.Errorf("admitted %v without the secret", hello)
			}
		}
	})
}
