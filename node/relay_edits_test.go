package node_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

const routedFile = `society: shop
nodes:
- name: a
  routes: [{name: r, policy: broadcast, targets: [x], allow: ["${WHO}"], restart: true}]
- name: b
`

func routedSociety(t *testing.T) *nodetest.Society {
	t.Helper()
	return nodetest.FromFile(t, routedFile, node.WithEnv([]string{"WHO=x"}))
}

func refusedWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestAnEditReachesARelayThatHasMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := routedSociety(t)
		x, y := s.Probe("a", "x"), s.Probe("b", "y")
		x.Send("r", "one")
		x.Expect("one")
		s.Move("r", "b")
		s.Set(society.TypeRoute, "r", "{policy: broadcast, targets: [y]}") // which unsets allow
		y.Send("r", "two")
		y.Expect("two")

		s.Set(society.TypeRoute, "front", "{policy: broadcast, targets: [r]}", "b")
		a := s.Node("a")
		refusedWith(t, a.SetRoute(t.Context(), "r", route.Settings{Policy: route.Broadcast, Targets: []string{"front"}}), "route:r -> route:front -> route:r")
		refusedWith(t, a.SetRoute(t.Context(), "y", route.Settings{Policy: route.Broadcast, Targets: []string{"x"}}), "the name is taken")
		refusedWith(t, a.Spawn(t.Context(), "z", route.Kind, agent.Declared()), "under a node's routes")

		s.Unset(society.TypeRoute, "front")
		if err := a.Remove(t.Context(), "r"); err != nil {
			t.Fatal(err)
		}
		for _, home := range s.Running() {
			if left, _, err := a.Configuration(home).List(t.Context(), society.TypeRoute); err != nil || len(left) > 0 {
				t.Errorf("node %s still declares %v: %v", home, left, err)
			}
		}
		if err := a.EditRoute(t.Context(), "r", func(*route.Settings) error { return nil }); !errors.Is(err, agent.ErrUnknownName) {
			t.Errorf("an edit of a route that is gone: %v", err)
		}
	})
}

func TestEditsFromGoLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := routedSociety(t)
		want := []string{"x"}
		var editors sync.WaitGroup
		for i := range 6 {
			target := fmt.Sprintf("${t%d}", i)
			want = append(want, target)
			editors.Go(func() {
				if err := s.Node(s.Running()[i%2]).EditRoute(t.Context(), "r", func(r *route.Settings) error {
					r.Targets = append(r.Targets, target)
					return nil
				}); err != nil {
					t.Error(err)
				}
			})
		}
		editors.Wait()
		b := s.Node("b")
		attributes := func() string {
			o, err := b.Configuration("a").Get(t.Context(), society.TypeRoute, "r")
			if err != nil {
				t.Fatal(err)
			}
			return string(o.Attributes)
		}
		if got := attributes(); !strings.Contains(got, `"allow":["${WHO}"]`) {
			t.Errorf("the variable is gone from %s", got)
		}
		if err := b.EditRoute(t.Context(), "r", func(r *route.Settings) error {
			if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(r.Targets)), want) {
				t.Errorf("the targets are %q, want %q", r.Targets, want)
			}
			r.Targets, r.Allow = []string{"y"}, nil
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		if got := attributes(); got != `{"name":"r","restart":true,"policy":"broadcast","targets":["y"]}` {
			t.Errorf("after an edit that unsets a key: %s", got)
		}
		if err := b.SetRoute(t.Context(), "r", route.Settings{Policy: route.RoundRobin, Targets: []string{"z"}}); err != nil {
			t.Fatal(err)
		}
		if got := attributes(); got != `{"name":"r","restart":true,"policy":"round_robin","targets":["z"]}` {
			t.Errorf("after new settings: %s", got)
		}
	})
}
