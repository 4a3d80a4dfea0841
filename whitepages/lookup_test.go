package whitepages

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func namesOf(entries []Entry) string {
	var names []string
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return strings.Join(names, " ")
}

func TestOutranks(t *testing.T) {
	rising := []Binding{
		{Node: "a", Run: 1, Epoch: 1},
		{Node: "b", Run: 1, Epoch: 1},
		{Node: "a", Run: 2, Epoch: 1},
		{Node: "a", Run: 1, Epoch: 2},
		{Node: "a", Failovers: 1},
	}
	for i, b := range rising {
		for j, o := range rising {
			if b.Outranks(o) != (i > j) {
				t.Errorf("%+v outranks %+v: %v", b, o, b.Outranks(o))
			}
		}
	}
}

func TestBindingArrivesWholeWithinMilliseconds(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	want := Binding{Name: "Ωmega/x.y", Kind: "k", Spec: strings.Repeat("\xff", MaxSpec), Incarnation: 3, Epoch: 4, Failovers: 5}
	s.nodes["a"].Bind(want)
	s.run(4 * time.Millisecond)
	want.Node, want.Run = "a", 1
	for _, d := range s.running() {
		if got, _ := d.Lookup(want.Name); got != (Entry{Binding: want, Reachable: true}) {
			t.Errorf("%s sees %.200s", d.node, fmt.Sprint(got))
		}
	}
}

func TestOversizedSpecDoesNotStopTheSet(t *testing.T) {
	s := newSociety(t, 1, "a", "b")
	s.nodes["a"].Bind(Binding{Name: "x", Spec: strings.Repeat("s", 2*maxMessageBytes)})
	s.converge()
	if e, ok := s.nodes["b"].Lookup("x"); !ok || e.Spec != "" {
		t.Errorf("found %v, with a spec of %d bytes", ok, len(e.Spec))
	}
}

func TestListsShowWinners(t *testing.T) {
	s := newSociety(t, 1, "a", "b", "c")
	a, b, c := s.nodes["a"], s.nodes["b"], s.nodes["c"]
	a.Bind(bindings("w/2", "w/1", "rival", "moving")...)
	b.Bind(Binding{Name: "rival", Epoch: 2})
	a.HandOff(Binding{Name: "moving", Node: "b", Run: 1, Epoch: 2}, 7)
	a.Unbind("moving", "absent")
	s.converge()
	got := fmt.Sprintf("%s|%s|%s|%s|%d|%d",
		namesOf(c.List("")), namesOf(c.List("w/")), namesOf(c.On("a")), namesOf(c.On("b")), c.Count("a"), c.Count("b"))
	if want := "moving rival w/1 w/2|w/1 w/2|w/1 w/2|moving rival|3|1"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	b.Unbind("rival")
	s.converge()
	s.expect("rival", "a")
}

func TestOpenReplacesTheEarlierRun(t *testing.T) {
	s := newSociety(t, 1, "a", "b")
	s.nodes["a"].Bind(bindings("kept", "lost")...)
	s.converge()
	a, b := s.join("a"), s.nodes["b"]
	a.Bind(bindings("early")...)
	s.converge()
	s.expect("lost", "a unreachable")
	s.expect("early", "")
	if a.Opened("a") || b.Opened("a") || !a.Opened("b") || a.Version() != 0 {
		t.Fatal("a counts as opened, or b does not")
	}

	opened := false
	b.WatchNodes(func() { opened = b.Opened("a") })
	s.invariant = func() {
		if got := namesOf(b.List("")); got != "kept lost" && got != "early kept" {
			t.Fatalf("b sees a mixture of runs: %s", got)
		}
	}
	a.Open(bindings("kept"))
	s.converge()
	s.expect("kept", "a")
	s.expect("lost", "")
	if !opened {
		t.Error("the watcher did not see a opened")
	}
}

func TestWatch(t *testing.T) {
	s := newSociety(t, 1, "a", "b")
	a, b := s.nodes["a"], s.nodes["b"]
	var seen []string
	cancel := b.Watch("w/", func(names []string) {
		for _, name := range names {
			seen = append(seen, name+":"+where(b, name))
		}
	})
	steps := []struct {
		do   func()
		want []string
	}{
		{func() { a.Bind(bindings("w/2", "other", "w", "w/1")...) }, []string{"w/1:a", "w/2:a"}},
		{func() { a.Unbind("w/1") }, []string{"w/1:"}},
		{func() { b.SetMember("a", 1, MemberFailed) }, []string{"w/2:a unreachable"}},
		{func() { b.SetMember("a", 1, MemberAlive) }, []string{"w/2:a"}},
		{func() { b.Bind(bindings("w/3", "w/3")...) }, []string{"w/3:b"}},
		{func() { cancel(); cancel(); a.Unbind("w/2") }, nil},
	}
	for i, step := range steps {
		seen = nil
		step.do()
		s.converge()
		if !slices.Equal(seen, step.want) {
			t.Errorf("step %d: saw %q, want %q", i, seen, step.want)
		}
	}
}
