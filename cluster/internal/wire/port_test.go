package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/memnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// node is a port with a real memberlist behind it, on an in-memory network.
// Streams for messages are echoed.
type node struct{ *Port }

func startNode(t *testing.T, network *memnet.Net) node {
	const name = "a"
	ctx, cancel := context.WithCancel(context.Background())
	p := must(Open(ctx, Config{Network: network.Host(name), Listen: "127.0.0.1:0", Society: "shop", ID: name}))
	transport := NewTransport(ctx, p, func(string) {})
	cfg := memberlist.DefaultLANConfig()
	cfg.Name, cfg.Transport, cfg.LogOutput, cfg.EnableCompression = name, transport, io.Discard, false
	list := must(memberlist.Create(cfg))
	var wg sync.WaitGroup
	wg.Go(func() {
		p.Serve(ctx, Handlers{
			Packet:   func(_ Purpose, b []byte, from net.Addr) { transport.HandlePacket(b, from) },
			Rejected: func(net.Addr, error) {},
			Stream: func(purpose Purpose, s *Stream) {
				if purpose == ForMemberlist {
					transport.HandleStream(s)
				} else if frame, err := s.Receive(); err == nil {
					_ = s.Send(frame)
				}
			},
		})
		_ = list.Shutdown()
	})
	t.Cleanup(func() {
		cancel()
		wg.Wait()
	})
	return node{p}
}

func (n node) connect(t *testing.T) net.Conn {
	return must(n.cfg.Network.Dial(t.Context(), n.Addr.String()))
}

func (n node) stream(t *testing.T, purpose Purpose) *Stream {
	return must(n.Dial(t.Context(), n.Addr, purpose))
}

func expectEcho(t *testing.T, s *Stream) {
	t.Helper()
	defer func() { _ = s.Close() }()
	_ = s.Send([]byte("still there?"))
	if got, err := s.Receive(); string(got) != "still there?" {
		t.Errorf("the port answered %q, %v", got, err)
	}
}

// allocated returns how many bytes the process allocates during f.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func length(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func TestBadInputCostsLittleAndEndsOnlyItsConnection(t *testing.T) {
	raw := func(b []byte) func(*testing.T, node) net.Conn {
		return func(t *testing.T, n node) net.Conn {
			conn := n.connect(t)
			_, _ = conn.Write(b)
			return conn
		}
	}
	afterHandshake := func(b []byte) func(*testing.T, node) net.Conn {
		return func(t *testing.T, n node) net.Conn {
			s := n.stream(t, ForMessages)
			_, _ = s.Write(b)
			return s
		}
	}
	toMemberlist := func(frame string) func(*testing.T, node) net.Conn {
		return func(t *testing.T, n node) net.Conn {
			s := n.stream(t, ForMemberlist)
			_ = s.Send([]byte(frame))
			return s
		}
	}
	for name, send := range map[string]func(*testing.T, node) net.Conn{
		"silence":             raw(nil),
		"HTTP":                raw([]byte("GET / HTTP/1.1\r\n\r\n")),
		"a huge hello":        raw(append([]byte(magic), length(1<<32-1)...)),
		"a huge frame":        afterHandshake(length(1 << 31)),
		"an unkept promise":   afterHandshake(length(MaxFrame)),
		"an unsealed frame":   afterHandshake(append(length(40), make([]byte, 40)...)),
		"a million nodes":     toMemberlist("\x06\x81\xa5Nodes\xce\x00\x10\x00\x00"),
		"a huge user state":   toMemberlist("\x06\x81\xacUserStateLen\xce\x01\x40\x00\x00"),
		"a huge user message": toMemberlist("\x08\x81\xaaUserMsgLen\xce\x01\x40\x00\x00"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := startNode(t, memnet.New(1))
				bystander := n.stream(t, ForMessages)
				var conn net.Conn
				cost := allocated(func() {
					conn = send(t, n)
					synctest.Wait()
				})
				defer func() { _ = conn.Close() }()
				if cost > 512<<10 {
					t.Errorf("%d bytes were allocated", cost)
				}
				expectEcho(t, bystander)
				_ = conn.SetDeadline(time.Now().Add(StreamTimeout + time.Second))
				if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Error("the connection was left open")
				}
			})
		})
	}
}

func TestIdleStrangersCrowdOutOnlyEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, memnet.New(1))
		early, first := n.stream(t, ForMessages), n.connect(t)
		for range maxStrangers {
			n.connect(t)
		}
		began := time.Now()
		if _, err := first.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || time.Since(began) > 0 {
			t.Errorf("the oldest stranger got %v after %v", err, time.Since(began))
		}
		expectEcho(t, early)
		expectEcho(t, n.stream(t, ForMessages))
	})
}

func TestOnlySealedPacketsReachMemberlist(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, memnet.New(1))
		socket := must(n.cfg.Network.ListenPacket("127.0.0.1:0"))
		ping := []byte("\x01\x00\x81\xa5SeqNo\x07")
		for name, c := range map[string]struct {
			packet   []byte
			answered bool
		}{
			"empty":           {nil, false},
			"in the clear":    {ping, false},
			"another society": {newKeys("bank", nil).packets[0].Seal(nil, nil, ping, nil), false},
			"another secret":  {newKeys("shop", []string{"x"}).packets[0].Seal(nil, nil, ping, nil), false},
			"ours":            {n.keys().packets[0].Seal(nil, nil, ping, nil), true},
		} {
			must(socket.WriteTo(c.packet, net.UDPAddrFromAddrPort(n.Addr)))
			_ = socket.SetReadDeadline(time.Now().Add(time.Second))
			if _, _, err := socket.ReadFrom(make([]byte, 2000)); (err == nil) != c.answered {
				t.Errorf("%s: reading the answer gave %v", name, err)
			}
		}
	})
}

// tape is a connection that reads what was written to it.
type tape struct {
	net.Conn
	buf bytes.Buffer
}

func (t *tape) Read(b []byte) (int, error)  { return t.buf.Read(b) }
func (t *tape) Write(b []byte) (int, error) { return t.buf.Write(b) }

func TestAFrameIsHiddenAndCannotBeReplayedOrReflected(t *testing.T) {
	key, conn := newKeys("shop", []string{"secret"}).streams[0], new(tape)
	sender, receiver := newStream(conn, key, []byte("a"), []byte("b")), newStream(conn, key, []byte("b"), []byte("a"))
	_ = sender.Send([]byte("move"))
	frame := bytes.Clone(conn.buf.Bytes())
	if got, err := receiver.Receive(); string(got) != "move" || bytes.Contains(frame, got) {
		t.Fatalf("received %q, %v from %q", got, err, frame)
	}
	for _, s := range []*Stream{receiver, sender} {
		conn.buf.Write(frame)
		if _, err := s.Receive(); !errors.Is(err, errUnsealed) {
			t.Errorf("a copy of the frame gave %v", err)
		}
	}
}
