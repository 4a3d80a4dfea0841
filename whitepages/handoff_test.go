package whitepages

import (
	"testing"
	"time"
)

func TestHandOffLifecycle(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	a, b, c := s.nodes["a"], s.nodes["b"], s.nodes["c"]
	moved := Binding{Name: "x", Node: "b", Run: 1, Epoch: 2}
	a.Bind(bindings("x")...)
	a.HandOff(moved, 7)
	a.Settle("x", 6, 1, 0)
	s.run(2 * linger)
	s.expect("x", "b by move 7")
	if from := c.From("a"); len(from) != 1 || from[0].Node != "b" || len(c.From("b")) != 0 {
		t.Errorf("c has these as handed off by a: %+v", from)
	}

	s.isolate("b")
	b.Bind(moved)
	a.Settle("x", 7, 1, b.Version())
	s.run(2 * linger)
	s.expect("x", "b", "b")
	s.expect("x", "b by move 7", "a", "c")
	if from := b.From("a"); len(from) != 0 {
		t.Errorf("a hand-off that has yielded is still listed: %+v", from)
	}

	b.Unbind("x")
	s.blocked = nil
	s.converge()
	s.expect("x", "")
	s.run(linger + 2*time.Second)
	if len(c.names)+len(c.inbound)+len(a.settled) != 0 {
		t.Errorf("left behind: %v, %v, %v", c.names, c.inbound, a.settled)
	}
}

func TestHandOffIsWithdrawn(t *testing.T) {
	s := newSociety(t, 1, "a", "b")
	s.nodes["a"].HandOff(Binding{Name: "x", Node: "b", Run: 1}, 7)
	s.converge()
	s.nodes["a"].Settle("x", 7, 0, 0)
	s.run(5 * time.Millisecond)
	s.expect("x", "")
}

func TestSettledHandOffEndsWithItsTarget(t *testing.T) {
	ends := map[string]func(*society){
		"later run": func(s *society) { s.join("b").Open(nil) },
		"forgotten": func(s *society) { s.stop("b", MemberFailed); s.nodes["c"].Forget("b") },
	}
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			s := newSociety(t, 1, "a", "b", "c")
			s.nodes["a"].Bind(bindings("x")...)
			s.isolate("b")
			s.move("x", "a", "b", 7)
			s.run(time.Second)
			s.expect("x", "b by move 7", "c")
			end(s)
			s.blocked = nil
			s.converge()
			s.expect("x", "")
		})
	}
}

func (s *society) forbidGaps(name string) {
	s.invariant = func() {
		for _, d := range s.running() {
			if where(d, name) == "" {
				s.Fatalf("%s looks unbound on %s", name, d.node)
			}
		}
	}
}

func TestMovingNameNeverLooksUnbound(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, seed uint64) {
		nodes := []string{"a", "b", "c", "d", "onlooker"}
		s := newSociety(t, seed, nodes...)
		s.nodes["a"].Bind(bindings("x")...)
		s.converge()
		s.loss, s.duplication, s.jitter = 0.3, 0.2, 100*time.Millisecond
		s.usePages(200)
		s.forbidGaps("x")
		at := 0
		for move := range uint64(40) {
			to := (at + 1 + s.rand.IntN(3)) % 4
			s.move("x", nodes[at], nodes[to], move+1)
			at = to
			s.run(time.Duration(s.rand.IntN(20)) * time.Millisecond)
			if s.rand.IntN(10) == 0 {
				s.isolate(nodes[s.rand.IntN(len(nodes))])
				s.run(linger - 2*time.Second + time.Duration(s.rand.IntN(4000))*time.Millisecond)
				s.blocked = nil
			}
		}
		s.converge()
		s.expect("x", nodes[at])
	})
}

func TestDeletionOfHandOffWaitsForTheTargetsSet(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	a := s.nodes["a"]
	a.Bind(bindings("x")...)
	s.converge()
	s.forbidGaps("x")
	// c hears a's pushes and nothing else, so it never learns b's binding.
	s.blocked = func(from, to string) bool { return from == "c" || from+to == "bc" }
	s.move("x", "a", "b", 7)
	s.run(2 * linger)
	if a.own.handOffs != 0 {
		t.Fatal("a still has the hand-off")
	}
	s.expect("x", "b by move 7", "c")
	s.blocked = nil
	s.converge()
	s.expect("x", "b")
}

func TestRestartOfTheSourceOpensNoGap(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	s.nodes["a"].Bind(bindings("x")...)
	s.converge()
	s.blocked = func(from, to string) bool { return from == "c" || from+to == "bc" }
	s.move("x", "a", "b", 7)
	s.run(10 * time.Millisecond)
	a := s.join("a")
	_ = s.await(time.Second, nil, func(done func(error)) { a.Sync("b", done) })
	s.forbidGaps("x")
	a.Open(nil)
	s.run(time.Second)
	s.blocked = nil
	s.converge()
	s.expect("x", "b")
}
