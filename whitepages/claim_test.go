package whitepages

import (
	"errors"
	"slices"
	"testing"
	"time"
)

// nameJudgedBy finds a name whose arbiters, in d's view, begin with these.
func nameJudgedBy(d *Directory, arbiters ...string) string {
	names := numbered("x", 1000)
	return names[slices.IndexFunc(names, func(name string) bool {
		return slices.Equal(d.arbiters(name)[:len(arbiters)], arbiters)
	})]
}

func expectHolder(t *testing.T, err error, node string) {
	t.Helper()
	if taken, ok := errors.AsType[*TakenError](err); !ok || taken.Node != node {
		t.Fatalf("got %v, want the name taken on %s", err, node)
	}
}

func TestLoneNodeDecidesInsideTheCall(t *testing.T) {
	s := newSociety(t, 1, "a")
	a := s.nodes["a"]
	_ = s.claim("a", "x", 0, nil)
	expectHolder(t, s.claim("a", "x", 0, ErrTaken), "a")
	a.Release("x")
	_ = s.claim("a", "x", 0, nil)
	a.Bind(Binding{Name: "x"})
	_ = s.claim("a", "x", 0, ErrTaken)
	a.Unbind("x")
	_ = s.claim("a", "x", 0, nil)
	if s.clock.Step(s.clock.Now().Add(time.Hour)) {
		t.Error("a lone node set a timer")
	}
	a.Close()
	_ = s.claim("a", "y", 0, ErrClosed)
}

func TestExactlyOneClaimWins(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, seed uint64) {
		s := newSociety(t, seed, "a", "b", "c", "d")
		s.loss, s.duplication, s.jitter = 0.1, 0.1, 20*time.Millisecond
		names, winners, open := numbered("x", 20), map[string][]string{}, 0
		claimAll := func(d *Directory) {
			for _, name := range names {
				open++
				s.clock.AfterFunc(time.Duration(s.rand.IntN(80))*time.Millisecond, func() {
					d.Claim(name, func(err error) {
						if open--; err == nil {
							winners[name] = append(winners[name], d.node)
							s.clock.AfterFunc(time.Duration(s.rand.IntN(50))*time.Millisecond, func() { d.Bind(Binding{Name: name}) })
						} else if !errors.Is(err, ErrTaken) {
							t.Error(err)
						}
					})
				})
			}
		}
		old := s.running()
		joiner := s.start("e")
		joiner.Open(nil)
		for _, d := range old {
			claimAll(d)
			// The members hear of the new arbiter at different times.
			joiner.SetMember(d.node, 1, MemberAlive)
			s.clock.AfterFunc(time.Duration(s.rand.IntN(200))*time.Millisecond, func() { d.SetMember("e", 1, MemberAlive) })
		}
		claimAll(joiner)
		s.runUntil(claimTimeout+time.Second, func() bool { return open == 0 })
		for _, name := range names {
			if len(winners[name]) != 1 || open != 0 {
				t.Errorf("%s was won by %v; %d claims are open", name, winners[name], open)
			}
		}
	})
}

func TestStaleViewDoesNotRefuse(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, seed uint64) {
		nodes := []string{"a", "b", "c", "d"}
		s := newSociety(t, seed, nodes...)
		s.loss, s.duplication, s.jitter = 0.1, 0.1, 20*time.Millisecond
		for move := range uint64(30) {
			at, to := nodes[s.rand.IntN(4)], nodes[s.rand.IntN(4)]
			_ = s.claim(at, "x", claimTimeout, nil)
			s.nodes[at].Bind(bindings("x")...)
			s.run(time.Duration(s.rand.IntN(30)) * time.Millisecond)
			if at != to {
				s.move("x", at, to, move+1)
				s.run(time.Duration(s.rand.IntN(30)) * time.Millisecond)
			}
			s.nodes[to].Unbind("x")
		}
	})
}

func TestHeldNameIsRefused(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c", "d")
	name := nameJudgedBy(s.nodes["a"], "b", "d")
	s.isolate("a")
	s.nodes["c"].Bind(Binding{Name: name})
	s.run(10 * time.Millisecond)
	s.blocked = nil
	s.expect(name, "", "a")
	expectHolder(t, s.claim("a", name, 20*time.Millisecond, ErrTaken), "c")

	s.nodes["c"].HandOff(Binding{Name: name, Node: "d", Run: 1}, 7)
	expectHolder(t, s.claim("a", name, 2*movePatience, ErrTaken), "d")
	s.stop("d", MemberFailed)
	expectHolder(t, s.claim("a", name, 20*time.Millisecond, ErrTaken), "d")
}

func TestGrantEnds(t *testing.T) {
	ends := map[string]func(s *society, name string){
		"release": func(s *society, name string) { s.nodes["c"].Release(name) },
		"lost release": func(s *society, name string) {
			s.isolate("c")
			s.nodes["c"].Release(name)
			s.run(10 * time.Millisecond)
			s.blocked = nil
		},
		"death":    func(s *society, _ string) { s.stop("c", MemberFailed) },
		"restart":  func(s *society, _ string) { s.join("c") },
		"time-out": func(s *society, _ string) { s.run(grantTimeout + 2*time.Second) },
	}
	for how, end := range ends {
		t.Run(how, func(t *testing.T) {
			s := newSociety(t, 1, "a", "b", "c", "d")
			name := nameJudgedBy(s.nodes["a"], "b", "d")
			_ = s.claim("c", name, 10*time.Millisecond, nil)
			expectHolder(t, s.claim("a", name, 10*time.Millisecond, ErrTaken), "c")
			end(s, name)
			_ = s.claim("a", name, 20*time.Millisecond, nil)
		})
	}
}

func TestSilentArbiter(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	a := s.nodes["a"]
	name := nameJudgedBy(a, "b")
	s.isolate("b")
	_ = s.claim("a", name, claimTimeout+time.Second, ErrTimeout)
	_ = s.await(0, errReleased, func(done func(error)) { a.Claim(name, done); a.Release(name) })
	s.clock.AfterFunc(time.Second, func() { s.stop("b", MemberFailed) })
	_ = s.claim("a", name, 2*time.Second, nil)
}

func TestJoinerSyncsBeforeItGrants(t *testing.T) {
	s := newSociety(t, 1, "a")
	s.nodes["a"].Bind(bindings(numbered("x", 1000)...)...)
	// The two newcomers are the arbiters, and at first hear only each other.
	s.isolate("a")
	s.join("b")
	name := nameJudgedBy(s.join("c"), "b", "c")
	s.clock.AfterFunc(time.Second, func() { s.blocked = nil })
	expectHolder(t, s.claim("c", name, 2*time.Second, ErrTaken), "a")
}

func TestClaimsAreBatched(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	a, messages := s.nodes["a"], 0
	s.tap = func(string, string, []byte) { messages++ }
	names := numbered("x", 5000)
	for _, name := range names {
		a.Claim(name, func(err error) {
			if err == nil {
				a.Bind(Binding{Name: name})
			}
		})
	}
	s.converge()
	if a.Count("a") != len(names) || messages > 150 {
		t.Errorf("%d names were bound, with %d messages", a.Count("a"), messages)
	}
	s.run(time.Second)
	for _, d := range s.running() {
		if n := len(d.claims) + len(d.open) + len(d.grants); n != 0 {
			t.Errorf("%s keeps %d claims and grants", d.node, n)
		}
	}
}
