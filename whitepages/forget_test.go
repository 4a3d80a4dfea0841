package whitepages

import (
	"testing"
	"time"
)

func TestForget(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "stale", "lost")
	a, lost := s.nodes["a"], s.nodes["lost"]
	lost.Bind(bindings("x")...)
	s.converge()
	told := false
	lost.WatchNodes(func() { told = lost.Forgotten("lost", 1) })

	far := map[string]bool{"stale": true, "lost": true}
	s.blocked = func(from, to string) bool { return far[from] != far[to] }
	a.SetMember("lost", 1, MemberFailed)
	s.expect("x", "lost unreachable", "a")
	a.Forget("lost")
	lost.Bind(bindings("y")...)
	s.run(10 * time.Millisecond)
	s.expect("x", "", "a", "b")
	s.expect("y", "lost", "stale")

	s.blocked = nil
	a.SetMember("lost", 1, MemberAlive)
	s.converge()
	lost.Bind(bindings("z")...)
	s.converge()
	for _, name := range []string{"x", "y", "z"} {
		s.expect(name, "")
	}
	if !told || a.Opened("lost") || a.alive("lost") {
		t.Errorf("told %v, opened %v, alive %v", told, a.Opened("lost"), a.alive("lost"))
	}
	_ = s.claim("lost", "x", 0, ErrForgotten)

	s.join("lost").Open(bindings("x"))
	s.converge()
	s.expect("x", "lost")
	if !a.Forgotten("lost", 1) || a.Forgotten("lost", 2) || !a.Opened("lost") {
		t.Error("the later run is not a member as usual")
	}
}

func TestLeaverKeepsOnlyWhatMatters(t *testing.T) {
	s := newSociety(t, 1, "a", "drained", "holding", "moving")
	a := s.nodes["a"]
	s.nodes["drained"].Bind(bindings("x")...)
	s.move("x", "drained", "a", 7)
	s.nodes["holding"].Bind(bindings("y")...)
	s.nodes["moving"].HandOff(Binding{Name: "z", Node: "a", Run: 1}, 8)
	s.converge()
	for _, node := range s.names[1:] {
		s.stop(node, MemberLeft)
	}
	s.run(2 * linger)
	s.join("joiner")
	s.converge()
	s.expect("x", "a")
	s.expect("y", "holding unreachable")
	s.expect("z", "a by move 8")
	if a.sets["drained"] != nil || a.members["drained"] != nil || !a.Opened("drained") || a.Forgotten("drained", 1) {
		t.Error("the drained node was not retired as one that left")
	}
}

func TestLeaversLastBindingsOutliveAnEmptyCopy(t *testing.T) {
	s := newSociety(t, 1, "a", "behind", "leaver")
	s.isolate("behind")
	s.nodes["leaver"].Bind(bindings("x")...)
	s.run(10 * time.Millisecond)
	s.stop("leaver", MemberLeft)
	s.run(5 * time.Second)
	s.blocked = nil
	s.converge()
	s.expect("x", "leaver unreachable")
}

func TestTablesLevelOffAndNothingIsRevived(t *testing.T) {
	s := newSociety(t, 1, "a", "stale", "failed", "forgotten", "target")
	a := s.nodes["a"]
	s.nodes["failed"].Bind(bindings("reserved", "stopped")...)
	s.move("stopped", "failed", "target", 7)
	s.nodes["target"].Unbind("stopped")
	s.nodes["forgotten"].Bind(bindings("dropped")...)
	s.converge()
	s.stop("failed", MemberFailed)
	s.stop("forgotten", MemberFailed)
	s.stop("target", MemberLeft)

	stale := s.nodes["stale"]
	delete(s.nodes, "stale")
	s.isolate("stale")
	a.SetMember("stale", 1, MemberFailed)
	a.Forget("forgotten")
	for i, node := range numbered("passing", 2*keptEndings+100) {
		s.join(node).Open(nil)
		s.run(10 * time.Millisecond)
		if s.stop(node, MemberLeft); i%2 == 0 {
			a.Forget(node)
		}
		s.names = s.names[:len(s.names)-1]
	}
	s.run(2 * linger)
	if a.Forgotten("forgotten", 1) || len(a.forgotten.endings)+len(a.departed.endings) > 2*keptEndings {
		t.Fatalf("the ledgers hold %d and %d endings", len(a.forgotten.endings), len(a.departed.endings))
	}
	if len(a.sets) != 3 || len(a.members) != 2 {
		t.Fatalf("a keeps %d sets and %d members", len(a.sets), len(a.members))
	}

	s.nodes["stale"], s.blocked = stale, nil
	a.SetMember("stale", 1, MemberAlive)
	s.invariant = func() { s.expect("dropped", "", "a") }
	s.converge()
	s.join("joiner")
	s.converge()
	s.expect("dropped", "")
	s.expect("stopped", "")
	s.expect("reserved", "failed unreachable")
}
