package stream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/internal/wire"
	"github.com/rove-agents/rove/proto/linkpb"
)

func record(m proto.Message) string {
	body, _ := proto.Marshal(m)
	return string(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
}

func opening(secret bool) string {
	return record(&linkpb.Opening{Version: wire.Version, Nonce: make([]byte, nonceSize), Secret: secret})
}

// say returns all that a link answers, until it hangs up.
func (w *world) say(to *end, text string) string {
	socket, err := w.network.Host("visitor").Dial(w.Context(), to.Address())
	if err != nil {
		w.Fatal(err)
	}
	defer func() { _ = socket.Close() }()
	_, _ = socket.Write([]byte(text))
	answer, _ := io.ReadAll(socket)
	return string(answer)
}

// edited passes what is written or read through a function.
type edited struct {
	net.Conn
	edit func([]byte) []byte
}

func (c edited) Write(p []byte) (int, error) { return c.Conn.Write(c.edit(bytes.Clone(p))) }

func (c edited) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return copy(p, c.edit(p[:n])), err
}

func editing(edit func([]byte) []byte) func(*Config) {
	return func(c *Config) {
		dial := c.Dial
		c.Dial = func(ctx context.Context, node, address string) (net.Conn, error) {
			socket, err := dial(ctx, node, address)
			return edited{socket, edit}, err
		}
	}
}

func TestGarbageEndsOnlyItsConnection(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.open("a"), w.open("b")
		a.connect(b)
		hello, began := opening(false)+record(&linkpb.Hello{Society: "s", Node: "c", Peer: "b"}), time.Now()
		for _, garbage := range []string{
			"GET / HTTP/1.1\r\n\r\n", "\xff\xff\xff\xff", "\x00\x00\x00\x02\xff\xff", record(&linkpb.Opening{Version: wire.Version}),
			opening(false) + "\x00\x00\x00\x02\xff\xff", hello + "\x7f\xff\xff\xff", hello + "\x00\x00\x00\x02\x22\x7f",
		} {
			if w.say(b, garbage); time.Since(began) > 0 {
				w.Fatalf("after %q the connection stayed open", garbage)
			}
		}
		w.say(b, record(&linkpb.Opening{Version: wire.Version + 1}))
		a.send(&mts.Channel{From: "x", To: "y"}, 1, 1)
		<-b.arrived
		if synctest.Wait(); w.warnings("b", "refused a connection") != 1 {
			w.Errorf("strangers are to be reported once:\n%s", &w.log)
		}
	})
}

func TestTheHandshakeSaysWhyItRefuses(t *testing.T) {
	for cause, change := range map[string]func(dialler, listener *mts.Env){
		`not of society \"t\"`:    func(d, _ *mts.Env) { d.Society = "t" },
		`the node is not \"b\"`:   func(_, l *mts.Env) { l.Node = "c" },
		"only one of the two":     func(d, _ *mts.Env) { d.Secrets = keyring.New("one") },
		"different secrets":       func(d, l *mts.Env) { d.Secrets, l.Secrets = keyring.New("one", "two"), keyring.New("two") },
		`node \"b\" was not expe`: func(d, _ *mts.Env) { d.Node = "b" },
	} {
		inWorld(t, func(w *world) {
			dialler, listener := w.env("a"), w.env("b")
			change(&dialler, &listener)
			if _, err := open(w.T, dialler).peer("b").dial(open(w.T, listener).Address()); err == nil || !strings.Contains(err.Error(), cause) {
				w.Errorf("got %v, want %s", err, cause)
			}
		})
	}
	inWorld(t, func(w *world) {
		w.say(w.open("b"), record(&linkpb.Opening{Version: wire.Version + 1}))
		if synctest.Wait(); w.warnings("b", "upgrade the older") != 1 {
			w.Errorf("a newer version gave:\n%s", &w.log)
		}
	})
}

func TestWithASecretNoNameCrossesAndNothingCanBeReplayed(t *testing.T) {
	inWorld(t, func(w *world) {
		dialler, listener := w.env("name-of-dialler", "one"), w.env("name-of-listener", "one")
		dialler.Society, listener.Society = "name-of-society", "name-of-society"
		var said []string
		a, b := open(w.T, dialler, editing(func(p []byte) []byte { said = append(said, string(p)); return p })), open(w.T, listener)
		a.connect(b)
		<-b.connected
		if synctest.Wait(); strings.Contains(strings.Join(said, ""), "name-of") {
			w.Errorf("a name is in the clear: %q", said)
		}
		// The dialler's opening, the listener's in two reads, and the dialler's hello.
		answer := w.say(b, said[0]+said[3])
		if want := len(opening(true)) + len(emptyRecord); len(said[3]) < sealedHello || len(answer) != want || len(b.connected) > 0 {
			w.Errorf("a replay got %q, and not just an opening and a refusal", answer)
		}
	})
}

func TestADroppedSecretEndsItsConnections(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b, plain, other := w.open("a", "old"), w.open("b", "old"), w.open("c"), w.open("d")
		a.connect(b)
		plain.connect(other)
		first := a.peer("b").conn.Load()
		if b.env.Secrets.(*keyring.Ring).Set("new", "old"); a.want(b, time.Second) != "" || a.peer("b").conn.Load() != first {
			w.Error("a secret that is still accepted lost its connection")
		}
		b.env.Secrets.(*keyring.Ring).Set("new")
		other.env.Secrets.(*keyring.Ring).Set("new")
		if got := a.want(b, 2*time.Second) + "; " + plain.want(other, 2*time.Second); got != "the two nodes have different secrets; only one of the two nodes has a secret" {
			w.Errorf("the problems are %q", got)
		}
	})
}

func TestSilentStrangersKeepNoNodeOut(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.open("a", "one"), w.open("b", "one")
		w.network.SetLink("a", "b", memnet.Faults{Delay: time.Millisecond})
		var silent []net.Conn
		for range maxHandshakes + 10 {
			socket, _ := w.network.Host("visitor").Dial(w.Context(), b.Address())
			silent = append(silent, socket)
		}
		began := time.Now()
		if a.connect(b); time.Since(began) > time.Second {
			w.Errorf("the node had to wait %v", time.Since(began))
		}
		for _, socket := range silent {
			_, _ = io.Copy(io.Discard, socket)
			_ = socket.Close()
		}
		if held := time.Since(began); held != handshakeBeats*defaultBeat {
			w.Errorf("the strangers were kept for %v", held)
		}
	})
}

func TestACrowdPushesOutOnlyItsOwn(t *testing.T) {
	var l lobby
	node, _ := l.enter(t.Context(), "node")
	first, _ := l.enter(t.Context(), "crowd")
	for range 2 * maxHandshakes {
		l.enter(t.Context(), "crowd")
	}
	if node.Err() != nil || first.Err() == nil || len(l.waiting) != maxHandshakes {
		t.Errorf("the node has %v, the first of the crowd %v, and %d wait", node.Err(), first.Err(), len(l.waiting))
	}
}

// scripted is a connection whose other side has said all that it will.
type scripted struct {
	net.Conn
	io.Reader
}

func (s scripted) Read(p []byte) (int, error) { return s.Reader.Read(p) }
func (scripted) Write(p []byte) (int, error)  { return len(p), nil }

func FuzzHandshake(f *testing.F) {
	hello := record(&linkpb.Hello{Society: "s", Node: "a", Peer: "b", Streams: []*linkpb.Hello_Stream{{Name: "x"}, {Name: "x"}}})
	f.Add([]byte(opening(true) + hello))
	f.Add([]byte(opening(false) + hello + string(emptyRecord[:])))
	f.Fuzz(func(t *testing.T, input []byte) {
		for i := range 4 {
			l := New(environment("b", nil), Config{}).(*link)
			l.SetStreams([]*mts.Stream{marking("x", new([]string))})
			h := &handshake{link: l, transcript: sha256.New(), secrets: []string{"not in the input"}[:i/2]}
			h.socket, h.session.streams = newSocket(scripted{Reader: bytes.NewReader(input)}), l.streams.Load()
			if h.top, h.dialled = h.socket, i%2 == 1; h.dialled {
				h.peer = l.peer("a")
			}
			if err := h.shake(); err == nil && len(h.secrets) > 0 {
				t.Errorf("admitted %s without the secret", h.peer.node)
			}
		}
	})
}
