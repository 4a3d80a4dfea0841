package acceptance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

func TestNamesAreKeptAsGiven(t *testing.T) {
	w := newWorld(t, "Nœud.1 узел/2", node.WithData(t.TempDir()))
	all := []string{"Shop", "shop", "shop.eu", "shop/../eu", "склад №1", "倉庫", "مخزن", "\u00e9", "e\u0301", "a#1", "x@y", strings.Repeat("n", 512)}
	for i, name := range all {
		w.must(w.first.Spawn(w.ctx, name, "probe", agent.Params(probe{w.id, i})))
		w.move(name, "узел/2")
	}
	for i, name := range all {
		equal(t, ask[int](w, name, add{}), i)
	}
	w.sync()
	listed := func(prefix string) (names []string) {
		for _, a := range w.first.Agents(prefix) {
			names = append(names, a.Name)
		}
		return names
	}
	equal(t, listed(""), slices.Sorted(slices.Values(all)))
	equal(t, listed("shop"), []string{"shop", "shop.eu", "shop/../eu"})
	found, ok := w.first.Lookup("倉庫")
	equal(t, []any{found, ok}, []any{node.Agent{Name: "倉庫", Kind: "probe", Node: "узел/2", Status: node.Running, Epoch: 2}, true})
	found, ok = w.first.Lookup("SHOP")
	equal(t, []any{found.Status, ok}, []any{node.Gone, false})
	equal(t, w.first.Count("узел/2"), len(all))

	for _, name := range []string{"", " x", "x\t", "@x", "\xff", strings.Repeat("n", 513)} {
		fails(t, w.first.Spawn(w.ctx, name, "probe"), agent.ErrInvalid, "name")
	}
}

func TestWatchAgentsFollowsAPrefix(t *testing.T) {
	w := newWorld(t, "a b c")
	w.spawn("team/old", "a")
	ctx, cancel := context.WithCancel(w.ctx)
	seen, ended := make(chan node.Agent, 100), make(chan struct{})
	go func() {
		defer close(ended)
		w.nodes["c"].WatchAgents(ctx, "team/", func(a node.Agent) { seen <- a })
	}()
	expect := func(name, on string, status node.AgentStatus) {
		for a := (node.Agent{}); a.Name != name || a.Node != on || a.Status != status; {
			if a = take(w, seen, name+" is reported "+string(status)); a.Name == "other" || a.Status == node.Gone && status != node.Gone {
				t.Errorf("the watcher was told of %+v", a)
			}
		}
	}
	expect("team/old", "a", node.Running)
	w.spawn("other", "a")
	w.spawn("team/new", "b")
	expect("team/new", "b", node.Running)
	w.move("team/new", "a")
	expect("team/new", "a", node.Running)
	w.must(w.first.Stop(w.ctx, "team/old"))
	expect("team/old", "", node.Gone)
	cancel()
	take(w, ended, "the watch ends")
}

func TestOneOfTwoSpawnsOfANameWins(t *testing.T) {
	w := newWorld(t, "a b c")
	for i := range 50 {
		name := fmt.Sprint("x", i)
		var errs [2]error
		var both sync.WaitGroup
		for j, on := range []string{"a", "b"} {
			both.Go(func() { errs[j] = w.nodes[on].Spawn(w.ctx, name, "probe", agent.Params(probe{w.id, j})) })
		}
		both.Wait()
		winner := slices.Index(errs[:], nil)
		if winner < 0 || !errors.Is(errs[1-winner], agent.ErrNameTaken) {
			t.Fatalf("the two spawns of %s returned %v", name, errs)
		}
		equal(t, ask[int](w, name, add{}), winner)
		equal(t, len(w.inbox(name)), 1)
	}
}

func TestSendAtOnceAfterASpawnElsewhere(t *testing.T) {
	w := newWorld(t, "a b")
	for i := range 100 {
		name := fmt.Sprint("x", i%10) // each name comes back several times
		w.must(w.first.Spawn(w.ctx, name, "probe", agent.Params(probe{w.id, i})))
		got, err := node.Ask[int](w.ctx, w.nodes["b"], name, add{})
		equal(t, []any{got, err}, []any{i, nil})
		w.must(w.first.Stop(w.ctx, name))
	}
}

// sequence is slow to start, and counts the numbers that come in order from 1.
type sequence struct {
	World string
	Last  int
}

func (s *sequence) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		<-worldOf(s.World).inbox("may start")
	case int:
		if m != s.Last+1 {
			return fmt.Errorf("%d came after %d", m, s.Last)
		}
		s.Last = m
	case add:
		return ctx.Reply(s.Last)
	}
	return nil
}

func TestOrderToAStartingAgentThroughAColdDirectory(t *testing.T) {
	w := newWorld(t, "a", node.WithKinds(agent.NewKind[sequence]("sequence")))
	b := w.start("b", node.WithJoin(w.first.GossipAddress()))
	for i := 1; i <= 10_000; i++ {
		w.must(b.Send(w.ctx, "x", i))
		switch i {
		case 3000:
			w.must(w.first.Spawn(w.ctx, "x", "sequence", w.params()))
		case 7000:
			close(w.inbox("may start"))
		}
	}
	last, err := node.Ask[int](w.ctx, b, "x", add{})
	equal(t, []any{last, err, len(b.DeadLetters())}, []any{10_000, nil, 0})
}
