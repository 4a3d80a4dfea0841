package whitepages

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
)

// contents is a hash of what a set holds.
func contents(s *set) (sum uint64) {
	for it := range s.items() {
		sum += mix(hashText(it.name) ^ mix(it.version) ^ it.epoch<<32)
	}
	return sum
}

// storm drives a society through random writes and faults. After every event,
// each copy of a set must be a version that its writer had, and no older than
// before; and a cache that is fed by Watch must equal the look-ups.
type storm struct {
	*society
	agents []string
	truth  map[stamp]uint64
	seen   map[*Directory]map[string]stamp
	caches map[*Directory]map[string]Entry
	moves  uint64
}

func runStorm(t *testing.T, seed uint64, tap func(from, to string, msg []byte)) *storm {
	s := &storm{
		society: newSociety(t, seed, "a", "b", "c", "d"), agents: numbered("x", 12),
		truth: map[stamp]uint64{}, seen: map[*Directory]map[string]stamp{}, caches: map[*Directory]map[string]Entry{},
	}
	s.loss, s.duplication, s.jitter, s.tap = 0.15, 0.1, 30*time.Millisecond, tap
	s.usePages(600)
	for _, d := range s.running() {
		s.observe(d)
	}
	s.remember()
	s.invariant = s.check
	for range 120 {
		s.act(s.running()[s.rand.IntN(4)], s.agents[s.rand.IntN(len(s.agents))])
		s.remember()
		s.run(time.Duration(s.rand.IntN(60)) * time.Millisecond)
	}
	s.blocked = nil
	for _, d := range s.running() {
		s.join(d.node + "'").Open(nil)
		s.observe(s.nodes[d.node+"'"])
	}
	s.remember()
	s.converge()
	return s
}

func (s *storm) observe(d *Directory) {
	s.seen[d], s.caches[d] = map[string]stamp{}, map[string]Entry{}
	d.Watch("", func(names []string) {
		for _, name := range names {
			s.caches[d][name], _ = d.Lookup(name)
		}
	})
}

func (s *storm) remember() {
	for _, d := range s.running() {
		s.truth[d.own.stamp] = contents(d.own)
	}
}

func (s *storm) act(d *Directory, name string) {
	other := s.running()[s.rand.IntN(4)]
	switch n := s.rand.IntN(100); {
	case n < 30:
		d.Bind(Binding{Name: name, Epoch: s.rand.Uint64N(5)})
	case n < 45:
		d.Unbind(name)
	case n < 70:
		if it := d.find(d.own, name); it != nil && it.handOff == nil && other != d {
			s.moves++
			s.move(name, d.node, other.node, s.moves)
		}
	case n < 75:
		d.Claim(name, func(error) { d.Release(name) })
	case n < 80: // More deletions than the log keeps.
		passing := numbered("passing", 5*keptDeletions)
		d.Bind(bindings(passing...)...)
		d.Unbind(passing...)
	case n < 85:
		s.isolate(d.node)
	case n < 92:
		s.blocked = nil
	case n < 96:
		d.SetMember(other.node, other.run, MemberFailed)
		s.clock.AfterFunc(time.Second, func() { d.SetMember(other.node, other.run, MemberAlive) })
	case n < 97:
		d.Forget(other.node)
		fallthrough
	default:
		d = s.join(other.node)
		s.observe(d)
		d.Open(bindings(name))
	}
}

func (s *storm) check() {
	for _, d := range s.running() {
		for node, set := range d.sets {
			before := s.seen[d][node]
			if set.stamp == before {
				continue
			}
			if want, ok := s.truth[set.stamp]; !ok || contents(set) != want || set.compare(before) < 0 {
				s.Fatalf("%s went from %v to a false or older %v", d.node, before, set.stamp)
			}
			s.seen[d][node] = set.stamp
		}
		for _, name := range s.agents {
			if e, _ := d.Lookup(name); e != s.caches[d][name] {
				s.Fatalf("%s did not tell its watcher of %+v; it last saw %+v", d.node, e, s.caches[d][name])
			}
		}
	}
}

func TestConvergesThroughFaults(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, seed uint64) {
		s := runStorm(t, seed, nil)
		s.run(time.Second)
		for _, d := range s.running() {
			if got, want := d.List(""), s.nodes["a"].List(""); !slices.Equal(got, want) {
				t.Fatalf("%s lists %v\na lists %v", d.node, got, want)
			}
		}
	})
}

func TestSameSeedSameBytes(t *testing.T) {
	transcript := func(seed uint64) string {
		h := sha256.New()
		s := runStorm(t, seed, func(from, to string, msg []byte) { fmt.Fprintf(h, "%s %s %x\n", from, to, msg) })
		return fmt.Sprintf("%v %x", s.clock.Now(), h.Sum(nil))
	}
	distinct := map[string]bool{}
	for seed := range uint64(4) {
		first := transcript(seed)
		if transcript(seed) != first {
			t.Errorf("seed %d gave two transcripts", seed)
		}
		distinct[first] = true
	}
	if len(distinct) != 4 {
		t.Errorf("four seeds gave only these: %v", slices.Collect(maps.Keys(distinct)))
	}
}

func TestWholePullEndsWhileTheSetChurns(t *testing.T) {
	s := newSociety(t, 1, "a")
	s.usePages(1000)
	a, names := s.nodes["a"], numbered("x", 500)
	a.Bind(bindings(names...)...)
	var churn func()
	churn = func() {
		a.Unbind(names...)
		a.Bind(bindings(names...)...)
		s.clock.AfterFunc(3*time.Millisecond, churn)
	}
	churn()
	b := s.join("b")
	s.invariant = func() {
		if n := b.Count("a"); n != 0 && n != len(names) {
			t.Fatalf("b holds a part of the set: %d names", n)
		}
	}
	_ = s.await(time.Second, nil, func(done func(error)) { b.Sync("a", done) })
	if !b.Opened("a") {
		t.Error("b lacks the set")
	}
}

func TestJoinerFetchesNamesAboutOnce(t *testing.T) {
	s := newSociety(t, 1, numbered("n", 8)...)
	s.usePages(4000)
	names := numbered("x", 5000)
	s.running()[0].Bind(bindings(names...)...)
	s.converge()
	s.bytes = 0
	joiner := s.join("joiner")
	var o outcome
	for _, d := range s.running() {
		joiner.Sync(d.node, o.done)
	}
	s.converge()
	if perName := s.bytes / len(names); perName > 25 || o != (outcome{calls: 9}) {
		t.Errorf("%d bytes for each name; syncs: %+v", perName, o)
	}
}

func TestPullStartsAgainWhenTheServerRestarts(t *testing.T) {
	s := newSociety(t, 1, "a")
	s.usePages(500)
	s.nodes["a"].Bind(bindings(numbered("x", 200)...)...)
	b := s.join("b")
	_ = s.await(time.Second, nil, func(done func(error)) {
		b.Sync("a", done)
		s.runUntil(time.Second, b.longPull)
		s.join("a").Open(bindings("fresh"))
	})
	if got := namesOf(b.List("")); got != "fresh" {
		t.Errorf("b lists %.60s", got)
	}
}

func TestSync(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	a := s.nodes["a"]
	syncWith := func(node string) func(func(error)) { return func(done func(error)) { a.Sync(node, done) } }
	s.isolate("a")
	s.nodes["c"].Bind(bindings("x")...)
	s.run(10 * time.Millisecond)
	s.blocked = func(from, to string) bool { return from+to == "ac" || from+to == "ca" }
	_ = s.await(5*time.Millisecond, nil, syncWith("b"))
	s.expect("x", "c")

	_ = s.await(6*time.Second, ErrTimeout, syncWith("c"))
	_ = s.await(0, ErrNotAlive, syncWith("stranger"))
	_ = s.await(0, nil, syncWith("a"))
	_ = s.await(0, ErrNotAlive, func(done func(error)) { a.Sync("c", done); a.SetMember("c", 1, MemberFailed) })
	_ = s.await(0, ErrClosed, func(done func(error)) { a.Sync("b", done); a.Close() })
}

func TestPublish(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, seed uint64) {
		s := newSociety(t, seed, "a", "b", "c", "gone", "failing")
		a := s.nodes["a"]
		s.stop("gone", MemberFailed)
		s.loss, s.jitter = 0.3, 20*time.Millisecond
		s.isolate("failing")
		s.clock.AfterFunc(time.Duration(seed%2)*time.Second, func() { s.stop("failing", MemberFailed) })
		a.Bind(bindings("x")...)
		a.Forget("gone")
		_ = s.await(20*time.Second, nil, a.Publish)
		s.expect("x", "a")
		if !s.nodes["b"].Forgotten("gone", 1) || !s.nodes["c"].Forgotten("gone", 1) {
			t.Error("a peer lacks the forget record")
		}
		s.isolate("b")
		_ = s.await(publishTimeout+time.Second, ErrTimeout, a.Publish)
	})
}
