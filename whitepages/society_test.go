package whitepages

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/clock"
)

// society runs directories on one virtual clock and a network that misbehaves.
type society struct {
	testing.TB
	clock *clock.Virtual
	rand  *rand.Rand
	// names holds every node ever started; nodes, those that are running.
	names []string
	nodes map[string]*Directory
	runs  map[string]uint64

	loss, duplication float64
	jitter            time.Duration
	pageBytes         int
	// blocked drops the messages for which it returns true; tap sees the others.
	blocked func(from, to string) bool
	tap     func(from, to string, msg []byte)
	// invariant runs after every event.
	invariant func()
	bytes     int
}

// newSociety returns a society whose nodes have opened empty sets and synced.
func newSociety(tb testing.TB, seed uint64, nodes ...string) *society {
	s := &society{
		TB: tb, clock: clock.NewVirtual(), rand: rand.New(rand.NewPCG(seed, 0)),
		nodes: map[string]*Directory{}, runs: map[string]uint64{},
		jitter: time.Millisecond, pageBytes: pageBytes,
	}
	for _, node := range nodes {
		s.join(node).Open(nil)
	}
	s.converge()
	return s
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return names
}

func bindings(names ...string) []Binding {
	bs := make([]Binding, len(names))
	for i, name := range names {
		bs[i] = Binding{Name: name, Kind: "echo", Spec: "{}", Incarnation: 1, Epoch: 1}
	}
	return bs
}

type port struct {
	*society
	from string
}

func (p port) Send(to string, msg []byte) {
	if len(msg) > maxMessageBytes {
		p.Fatalf("%s sent %d bytes", p.from, len(msg))
	}
	if p.blocked != nil && p.blocked(p.from, to) {
		return
	}
	if p.bytes += len(msg); p.tap != nil {
		p.tap(p.from, to, msg)
	}
	for again := p.rand.Float64() >= p.loss; again; again = p.rand.Float64() < p.duplication {
		p.clock.AfterFunc(200*time.Microsecond+time.Duration(p.rand.Int64N(int64(p.jitter))), func() {
			if d := p.nodes[to]; d != nil {
				if err := d.Receive(p.from, msg); err != nil {
					p.Fatal(err)
				}
			}
		})
	}
}

// start begins a new run of a node, and tells nobody.
func (s *society) start(node string) *Directory {
	if old := s.nodes[node]; old != nil {
		old.Close()
	}
	if s.runs[node]++; s.runs[node] == 1 {
		s.names = append(s.names, node)
	}
	d := New(Config{
		Node: node, Run: s.runs[node], Network: port{s, node},
		Clock: s.clock, Rand: rand.New(rand.NewPCG(s.rand.Uint64(), 0)),
	})
	d.pageBytes = s.pageBytes
	s.nodes[node] = d
	return d
}

// join starts a run, and has it and all other nodes see each other alive.
func (s *society) join(node string) *Directory {
	d := s.start(node)
	for _, other := range s.running() {
		other.SetMember(node, d.run, MemberAlive)
		d.SetMember(other.node, other.run, MemberAlive)
	}
	return d
}

func (s *society) stop(node string, state MemberState) {
	s.nodes[node].Close()
	delete(s.nodes, node)
	for _, other := range s.running() {
		other.SetMember(node, s.runs[node], state)
	}
}

func (s *society) running() []*Directory {
	var all []*Directory
	for _, node := range s.names {
		if d := s.nodes[node]; d != nil {
			all = append(all, d)
		}
	}
	return all
}

func (s *society) usePages(bytes int) {
	s.pageBytes = bytes
	for _, d := range s.running() {
		d.pageBytes = bytes
	}
}

// isolate cuts the traffic between a node and all others. Membership is not told.
func (s *society) isolate(node string) {
	s.blocked = func(from, to string) bool { return from == node || to == node }
}

// runUntil reports whether done came true in time.
func (s *society) runUntil(limit time.Duration, done func() bool) bool {
	for end := s.clock.Now().Add(limit); !done(); {
		if !s.clock.Step(end) {
			return false
		}
		if s.invariant != nil {
			s.invariant()
		}
	}
	return true
}

func (s *society) run(d time.Duration) { s.runUntil(d, func() bool { return false }) }

func (s *society) converge() {
	s.Helper()
	all := s.running()
	for range 1200 {
		s.run(50 * time.Millisecond)
		if !slices.ContainsFunc(all, func(d *Directory) bool { return d.hash() != all[0].hash() || len(d.pulls) > 0 }) {
			return
		}
	}
	s.Fatal("the replicas still differ after a minute")
}

// outcome is the result of a call that ends with a callback.
type outcome struct {
	calls int
	err   error
}

func (o *outcome) done(err error) { o.calls, o.err = o.calls+1, err }

// await makes a call, and checks that it ends once, with want, within limit.
func (s *society) await(limit time.Duration, want error, call func(done func(error))) error {
	s.Helper()
	var o outcome
	call(o.done)
	s.runUntil(limit, func() bool { return o.calls > 0 })
	if o.calls != 1 || !errors.Is(o.err, want) {
		s.Fatalf("after at most %v: %d calls, error %v; want one, with %v", limit, o.calls, o.err, want)
	}
	return o.err
}

func (s *society) claim(node, name string, limit time.Duration, want error) error {
	s.Helper()
	return s.await(limit, want, func(done func(error)) { s.nodes[node].Claim(name, done) })
}

// where describes a look-up: "", "b", "b by move 7" or "b unreachable".
func where(d *Directory, name string) string {
	e, _ := d.Lookup(name)
	text := e.Node
	if e.Move != 0 {
		text += fmt.Sprint(" by move ", e.Move)
	}
	if e.Node != "" && !e.Reachable {
		text += " unreachable"
	}
	return text
}

// expect checks a look-up on the given nodes, or else on all.
func (s *society) expect(name, want string, nodes ...string) {
	s.Helper()
	for _, d := range s.running() {
		if got := where(d, name); got != want && (nodes == nil || slices.Contains(nodes, d.node)) {
			s.Fatalf("%s sees %s at %q, want %q", d.node, name, got, want)
		}
	}
}

// move does what two nodes do to move a name, all in one instant.
func (s *society) move(name, from, to string, move uint64) {
	source, target := s.nodes[from], s.nodes[to]
	b := source.find(source.own, name).binding()
	b.Node, b.Run, b.Epoch = to, target.run, b.Epoch+1
	source.HandOff(b, move)
	target.Bind(b)
	source.Settle(name, move, target.run, target.Version())
}

func eachSeed(t *testing.T, seeds uint64, test func(t *testing.T, seed uint64)) {
	for seed := range seeds * seedFactor {
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, seed) }) {
			return
		}
	}
}
