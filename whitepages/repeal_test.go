package whitepages

import (
	"testing"
	"time"
)

// repealedSociety has had x fail over from "failed" to a, and stop there.
func repealedSociety(t *testing.T, seed uint64) *society {
	s := newSociety(t, seed, "a", "b", "c", "failed")
	s.nodes["failed"].Bind(Binding{Name: "x", Incarnation: 7, Epoch: 1, Lineage: 5})
	s.converge()
	s.stop("failed", MemberFailed)
	a := s.nodes["a"]
	a.Bind(Binding{Name: "x", Incarnation: 8, Epoch: 2, Failovers: 1, Lineage: 5})
	s.converge()
	a.Repeal("x")
	a.Unbind("x")
	s.converge()
	s.expect("x", "")
	return s
}

func TestARepealOutlivesEveryNodeThatHeldIt(t *testing.T) {
	eachSeed(t, 10, func(t *testing.T, seed uint64) {
		s := repealedSociety(t, seed)
		s.invariant = func() { s.expect("x", "") }
		for i, node := range []string{"a", "b", "c"} {
			s.join(node + "2").Open(nil)
			s.converge()
			if s.stop(node, []MemberState{MemberFailed, MemberLeft}[i%2]); i%2 == 0 {
				s.run(time.Second)
				s.nodes[node+"2"].Forget(node)
			}
			s.run(2 * linger)
		}
		for _, node := range []string{"a2", "b2", "c2"} {
			d := s.join(node)
			s.converge()
			d.Open(nil)
			s.converge()
		}
		if len(s.nodes["a2"].Repeals("x")) == 0 {
			t.Error("the repeal has gone, and its binding with it")
		}
	})
}

func TestARepealHidesOneLineageAndEndsAfterIt(t *testing.T) {
	s := repealedSociety(t, 1)
	s.join("failed").Open([]Binding{{Name: "x", Incarnation: 7, Epoch: 1, Lineage: 6}})
	s.converge()
	s.expect("x", "failed")
	if got := s.nodes["b"].Repeals("x"); len(got) != 1 || got[0] != (Binding{Name: "x", Failovers: 1, Epoch: 2, Lineage: 5}) {
		t.Errorf("the repeals are %+v", got)
	}
	s.run(2 * linger)
	for _, d := range s.running() {
		if len(d.repeals)+len(d.lapsed)+d.sets["a"].repeals > 0 {
			t.Errorf("%s still has %v", d.node, d.Repeals("x"))
		}
	}
}
