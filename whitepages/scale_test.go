package whitepages

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func heapBytes() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestHeapPerName(t *testing.T) {
	s := newSociety(t, 1, "a")
	a, spec := s.nodes["a"], strings.Repeat("s", 64<<10)
	name := func(i int) string { return fmt.Sprint("workers/worker-", i) }
	check := func(when string, since int) {
		perName := (heapBytes() - since) / manyNames
		if t.Logf("%s: %d bytes for each name", when, perName); perName > 350 {
			t.Error("that is more than 350")
		}
	}
	empty := heapBytes()
	for i := range manyNames {
		a.Bind(Binding{Name: name(i), Kind: "echo", Spec: spec})
	}
	check("writer", empty)
	for i := range 2 * manyNames {
		a.Unbind(name(i))
		a.Bind(Binding{Name: name(i + manyNames), Kind: "echo", Spec: spec})
		if (i+1)%(manyNames/5*2) == 0 {
			check("writer under churn", empty)
		}
	}

	alone := heapBytes()
	b := s.join("b")
	s.converge()
	check("replica", alone)
	if b.Count("a") != manyNames || s.bytes/manyNames > 50 {
		t.Errorf("b got %d names, in %d bytes each", b.Count("a"), s.bytes/manyNames)
	}
}

// largeSociety skips the greetings, whose number is the square of the size.
func largeSociety(tb testing.TB, size, names int) *society {
	s := newSociety(tb, 1)
	for _, node := range numbered("node", size) {
		s.start(node).Open(bindings(numbered(node+"/", names/size)...))
	}
	all := s.running()
	for _, pair := range [][2][]*Directory{{all[:1], all}, {all, all[:1]}} {
		for _, to := range pair[0] {
			for _, from := range pair[1] {
				to.mu.Lock()
				to.pullFrom(from.node)
				to.unlock()
				s.run(5 * time.Millisecond)
			}
		}
	}
	s.blocked = func(string, string) bool { return true }
	for _, d := range all {
		for _, other := range all {
			d.SetMember(other.node, 1, MemberAlive)
		}
	}
	s.blocked = nil
	s.converge()
	s.run(5 * time.Second)
	return s
}

// spreadTime binds a name on a random node, and waits until all have it.
func (s *society) spreadTime(name string) time.Duration {
	began, behind := s.clock.Now(), s.running()
	behind[s.rand.IntN(len(behind))].Bind(bindings(name)...)
	if !s.runUntil(time.Minute, func() bool {
		for len(behind) > 0 && where(behind[0], name) != "" {
			behind = behind[1:]
		}
		return len(behind) == 0
	}) {
		s.Fatalf("%s never heard of %s", behind[0].node, name)
	}
	return s.clock.Now().Sub(began)
}

func (s *society) idleBytesPerNodeSecond() float64 {
	const seconds = 30
	s.bytes = 0
	s.run(seconds * time.Second)
	return float64(s.bytes) / seconds / float64(len(s.nodes))
}

func TestLargeSocietySpreadsWithBoundedFanOut(t *testing.T) {
	s := largeSociety(t, 60, 60)
	sent := map[string]int{}
	s.tap = func(from, _ string, msg []byte) {
		if m, _ := decode(msg); len(m.GetPush().GetUpdates()) > 0 {
			sent[from]++
		}
	}
	if took := s.spreadTime("x"); took > 30*time.Millisecond {
		t.Errorf("one name took %v", took)
	}
	for node, pushes := range sent {
		if pushes > fanOut {
			t.Errorf("%s pushed %d times", node, pushes)
		}
	}

	all := s.running()
	all[0].Bind(bindings(numbered("too many to push", 2000)...)...)
	all[1].Forget("gone")
	s.run(100 * time.Millisecond)
	if i := slices.IndexFunc(all, func(d *Directory) bool { return d.hash() != all[0].hash() }); i >= 0 {
		t.Errorf("%s is behind after a large change", all[i].node)
	}

	s.loss = 0.2
	joiner := s.join("joiner")
	joiner.Open(bindings("y"))
	_ = s.claim("joiner", "x", claimTimeout, ErrTaken)
	s.converge()
	s.expect("y", "joiner")
}

func TestIdleTrafficIsSmallWhateverTheNames(t *testing.T) {
	for _, names := range []int{5, 10_000} {
		if rate := largeSociety(t, 5, names).idleBytesPerNodeSecond(); rate == 0 || rate > 20 {
			t.Errorf("with %d names an idle node sends %.1f bytes a second", names, rate)
		}
	}
}

// BenchmarkConvergence reports simulated time, on links of 0.2 to 1.2 ms, until
// every node has one new name.
func BenchmarkConvergence(b *testing.B) {
	for _, size := range []int{10, 100, 1000} {
		var s *society
		for _, loss := range []float64{0, 0.05} {
			b.Run(fmt.Sprintf("nodes=%d/loss=%v", size, loss), func(b *testing.B) {
				if s == nil {
					s = largeSociety(b, size, size)
				}
				s.TB, s.loss, s.bytes = b, loss, 0
				var times []time.Duration
				for b.Loop() {
					times = append(times, s.spreadTime(fmt.Sprint("x", s.rand.Uint32())))
					s.run(50 * time.Millisecond)
				}
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-sim-ms")
				b.ReportMetric(times[len(times)-1].Seconds()*1000, "worst-sim-ms")
				b.ReportMetric(float64(s.bytes)/float64(len(times)*size), "B/node")
			})
		}
	}
}

func BenchmarkIdle(b *testing.B) {
	for _, c := range []struct{ size, names int }{{10, 100}, {10, 100_000}, {1000, 1000}} {
		b.Run(fmt.Sprintf("nodes=%d/names=%d", c.size, c.names), func(b *testing.B) {
			s, rate := largeSociety(b, c.size, c.names), 0.0
			for b.Loop() {
				rate = s.idleBytesPerNodeSecond()
			}
			b.ReportMetric(rate, "B/node/s")
		})
	}
}

// BenchmarkJoin measures the work of both sides, but not the network's time.
func BenchmarkJoin(b *testing.B) {
	s := newSociety(b, 1, "a")
	s.nodes["a"].Bind(bindings(numbered("worker-", manyNames)...)...)
	for b.Loop() {
		s.bytes = 0
		joiner := s.join("b")
		_ = s.await(time.Minute, nil, func(done func(error)) { joiner.Sync("a", done) })
	}
	b.ReportMetric(manyNames, "names")
	b.ReportMetric(float64(s.bytes)/manyNames, "B/name")
}

func BenchmarkLoneClaimAndBind(b *testing.B) {
	a, names := newSociety(b, 1, "a").nodes["a"], numbered("worker-", b.N)
	b.ReportAllocs()
	b.ResetTimer()
	for _, name := range names {
		a.Claim(name, func(error) { a.Bind(Binding{Name: name, Kind: "echo"}) })
	}
}

func BenchmarkLookup(b *testing.B) {
	a, names := newSociety(b, 1, "a").nodes["a"], numbered("worker-", manyNames)
	a.Bind(bindings(names...)...)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		a.Lookup(names[i%len(names)])
	}
}
