package stream

import (
	"bytes"
	"cmp"
	"context"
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
	"github.com/rove-agents/rove/internal/linking"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// switches takes far more bytes on the wire than in memory.
type switches [60_000]struct{ FeatureEnabled bool }

var types, _ = codec.NewRegistry(switches{})

func environment(node string, network netx.Network) mts.Env {
	return mts.Env{Society: "s", Node: node, Run: 1, Logger: slog.New(slog.DiscardHandler), Network: network, Joint: linking.New(types, nil), Secrets: keyring.New()}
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

func open(t *testing.T, env mts.Env, changes ...func(*Config)) *end {
	t.Helper()
	listener, address, err := Listen(env, "", "")
	if err != nil {
		t.Fatal(err)
	}
	cfg := Config{
		Type: "test", Cost: 10, Listener: listener, Address: address,
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) { return env.Network.Dial(ctx, address) },
	}
	for _, change := range changes {
		change(&cfg)
	}
	e := &end{New(env, cfg).(*link), make(chan string, 100), make(chan *mts.Envelope, 100)}
	e.Start(e)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// world is an in-memory network, with one log for its nodes.
type world struct {
	*testing.T
	network *memnet.Net
	mu      sync.Mutex
	log     strings.Builder
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(&world{T: t, network: memnet.New(1)}) })
}

func (w *world) env(node string, secrets ...string) mts.Env {
	env := environment(node, w.network.Host(node))
	env.Secrets, env.Logger = keyring.New(secrets...), slog.New(slog.NewTextHandler(w, nil)).With("node", node)
	return env
}

func (w *world) open(node string, secrets ...string) *end { return open(w.T, w.env(node, secrets...)) }

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

// warnings counts those of a node that have the text.
func (w *world) warnings(node, text string) (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for line := range strings.Lines(w.log.String()) {
		if strings.Contains(line, "WARN") && strings.Contains(line, " node="+node+" ") && strings.Contains(line, text) {
			n++
		}
	}
	return n
}

// want asks for a connection for some time, as mail that waits does, and returns the
// problem, which is "" if there is a connection.
func (e *end) want(to *end, d time.Duration) string {
	e.SetAddress(to.env.Node, to.env.Run, to.Address())
	p := e.peer(to.env.Node)
	for range d / time.Second {
		p.Cost()
		time.Sleep(time.Second)
	}
	if synctest.Wait(); p.Cost() != mts.Unusable {
		return ""
	}
	return cmp.Or(p.Report().Problem, "none is reported")
}

func (e *end) connect(to *end) {
	e.SetAddress(to.env.Node, to.env.Run, to.Address())
	e.Peer(to.env.Node).Cost()
	<-e.connected
}

func (e *end) send(ch *mts.Channel, seq uint64, msg any) {
	p, _ := types.Pack(msg, false)
	envelope := new(mts.Spares).Arrived(ch, seq, &p, nil)
	e.Peer("b").Forward(&mts.Frame{Channel: ch, Low: 1, First: seq, Envelopes: []*mts.Envelope{envelope}})
}

func TestAMessageThatGrowsWhenEncodedGoesInChunks(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.open("a"), w.open("b")
		a.connect(b)
		a.send(&mts.Channel{From: "x", To: "y"}, 1, switches{59_999: {true}})
		select {
		case e := <-b.arrived:
			if msg, err := e.Payload.Value(); err != nil || !msg.(switches)[59_999].FeatureEnabled {
				w.Errorf("it arrived damaged: %v", err)
			}
		case <-a.connected:
			w.Error("it broke the connection")
		}
	})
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
		if time.Sleep((deadBeats + 2) * defaultBeat); a.Peer("b").Cost() != mts.Unusable {
			t.Fatal("a silent connection is still in use")
		}
	})
}

func TestTimeOutsFollowTheBeat(t *testing.T) {
	inWorld(t, func(w *world) {
		slow := func(c *Config) { c.Beat = time.Hour }
		a, b := open(w.T, w.env("a"), slow), open(w.T, w.env("b"), slow)
		w.network.SetLink("a", "b", memnet.Faults{Delay: 3 * time.Second})
		if problem := a.want(b, 30*time.Second); problem != "" {
			w.Fatalf("over a slow network: %s", problem)
		}
		w.network.Partition([]string{"a"}, []string{"b"})
		if time.Sleep(4 * maxBeat); a.Peer("b").Cost() == mts.Unusable {
			w.Error("four silent beats ended the connection")
		}
		if time.Sleep(4 * maxBeat); !strings.Contains(a.peer("b").Report().Problem, "does not answer") {
			w.Errorf("after eight silent beats: %+v", a.peer("b").Report())
		}
	})
}
