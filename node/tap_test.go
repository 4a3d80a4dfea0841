package node_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func ExampleNode_Subscribe() {
	ctx := context.Background()
	n, err := node.Start(ctx, node.WithName("a"), node.WithSingleNode())
	if err != nil {
		panic(err)
	}
	defer n.Close()

	enough := errors.New("enough")
	err = n.Subscribe(ctx, "orders.*.paid", func(p node.Publication) error {
		fmt.Println(p.Topic, p.Message)
		return enough
	}, node.OnSubscribed(func() { _ = n.Publish(ctx, "orders.eu.paid", 7) }))
	fmt.Println(err)
	// Output:
	// orders.eu.paid 7
	// enough
}

// tapped is a subscription to "t" whose function waits until its message is taken.
type tapped struct {
	got   chan node.Publication
	ended chan error
	end   func()
}

func tapOn(t *testing.T, n *node.Node, options ...node.SubscribeOption) tapped {
	t.Helper()
	synctest.Wait() // until the node has taken in any that has just joined
	ctx, cancel := context.WithCancel(t.Context())
	s, holds := tapped{make(chan node.Publication), make(chan error, 1), cancel}, make(chan struct{})
	go func() {
		s.ended <- n.Subscribe(ctx, "t", func(p node.Publication) error {
			select {
			case s.got <- p:
			case <-ctx.Done():
			}
			return nil
		}, append(options, node.OnSubscribed(func() { close(holds) }))...)
	}()
	<-holds
	return s
}

func (s tapped) next(t *testing.T) (p node.Publication) {
	t.Helper()
	select {
	case p = <-s.got:
	case <-time.After(time.Minute):
		t.Fatal("no publication came")
	}
	return p
}

func awaitNoTap(s *nodetest.Society) {
	s.Await(func() error {
		for _, name := range s.Running() {
			if left := s.Node(name).Agents("tap-"); len(left) > 0 {
				return fmt.Errorf("%s knows %v", name, left)
			}
		}
		return nil
	})
}

func publishNumbers(t *testing.T, n *node.Node, count int) {
	t.Helper()
	for i := range count {
		if err := n.Publish(t.Context(), "t", i); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSubscriptionIsInOrderAndEndsWithoutDeadLetters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type secret struct{ N int }
		s := nodetest.New(t, []string{"a"})
		b := s.Add("b", node.WithMessages(secret{}))
		sub := tapOn(t, s.Node("a"))
		if err := b.Publish(t.Context(), "t", secret{1}); err != nil {
			t.Fatal(err)
		}
		if p := sub.next(t); !errors.Is(p.Err, agent.ErrUnknownType) || p.Type != "node_test.secret" || p.Sender != "@b" {
			t.Errorf("got %+v", p)
		}
		publishNumbers(t, b, 1000)
		for i := range 200 {
			if p := sub.next(t); p.Message != i {
				t.Fatalf("got %+v in place of %d", p, i)
			}
		}
		if everyone, _ := b.Audience(agent.Everyone()); len(everyone) > 0 {
			t.Errorf("everyone is %v", everyone)
		}
		if sub.end(); !errors.Is(<-sub.ended, context.Canceled) || len(s.Node("a").Agents("")) > 0 {
			t.Errorf("it left %v", s.Node("a").Agents(""))
		}
		awaitNoTap(s)
		if time.Sleep(time.Minute); len(b.DeadLetters()) > 0 {
			t.Errorf("%v", b.DeadLetters()[0])
		}
	})
}

func TestSubscriptionCountsWhatItDrops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 30_000
		s := nodetest.New(t, []string{"a", "b"})
		sub := tapOn(t, s.Node("a"), node.KeepLatest(5))
		publishNumbers(t, s.Node("b"), count)
		dropped := 0
		for next := 0; next < count; next++ {
			p := sub.next(t)
			if dropped, next = dropped+p.Dropped, next+p.Dropped; p.Message != next {
				t.Fatalf("got %+v in place of %d", p, next)
			}
		}
		if sub.end(); !errors.Is(<-sub.ended, context.Canceled) || dropped == 0 {
			t.Errorf("%d were dropped", dropped)
		}
	})
}

func TestSubscriptionEndsWithItsNode(t *testing.T) {
	for name, end := range map[string]func(*nodetest.Society){
		"drain":    func(s *nodetest.Society) { s.Drain("a") },
		"shutdown": func(s *nodetest.Society) { s.Shutdown("a") },
		"restart":  func(s *nodetest.Society) { s.Kill("a"); s.Restart("a") },
		"forget": func(s *nodetest.Society) {
			s.Kill("a")
			s.AwaitMember("a", cluster.Failed)
			s.Await(func() error { return s.Node("b").Forget(context.Background(), "a") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := nodetest.New(t, []string{"a", "b"})
				idle, stuck := tapOn(t, s.Node("a")), tapOn(t, s.Node("a"))
				publishNumbers(t, s.Node("b"), 1)
				idle.next(t)
				if end(s); !errors.Is(<-idle.ended, agent.ErrClosed) {
					t.Error("it did not say that the node had closed")
				}
				awaitNoTap(s)
				if stuck.end(); <-stuck.ended == nil {
					t.Error("it ended without a cause")
				}
			})
		})
	}
}
