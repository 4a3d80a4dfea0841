package nodetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

type Order struct {
	Item  string
	Count int
}

// total is the endpoint under test. It depends on "price".
var total = flow.Staged("total",
	flow.Stage(func(c *flow.Context, state *Order, order Order) error {
		*state = order
		return c.Request("price", order.Item)
	}),
	flow.Last(func(_ *flow.Context, state *Order, price int) (int, error) { return state.Count * price, nil }),
)

func byLength(_ *flow.Context, item string) (int, error) { return len(item), nil }

func ExampleMockEndpoint() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	price := nodetest.MockEndpoint("price", func(_ *flow.Context, _ string) (int, error) { return 6, nil })
	s := nodetest.New(t, []string{"a"}, node.WithEndpoints(total, price.Endpoint()))

	fmt.Println(nodetest.Call[int](s, "a", "total", Order{"kettle", 7}))
	fmt.Println(price.Expect(s))
	// Output:
	// 42
	// kettle
}

func ExampleMockTerminator() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	done := nodetest.MockTerminator[string, int]("done")
	s := nodetest.New(t, []string{"a"}, node.WithEndpoints(total, flow.Single("price", byLength), done.Endpoint()))

	err := s.Node("a").Initiator("shop").Request(context.Background(), "order-1", "total", Order{"kettle", 7}, flow.To("done", "for Ann"))
	if err != nil {
		t.Fatalf("%v", err)
	}
	fmt.Println(done.Expect(s))
	// Output: for Ann 42
}

func ExampleSociety_AwaitDead() {
	t := new(standIn) // in a test, its *testing.T
	defer t.end()

	price := nodetest.MockEndpoint("price", func(*flow.Context, string) (int, error) { return 0, flow.Refuse(errors.New("sold out")) })
	s := nodetest.New(t, []string{"a"}, node.WithEndpoints(total, price.Endpoint()))

	if err := s.Node("a").Initiator("shop").Send(context.Background(), "order-1", "total", Order{"kettle", 7}); err != nil {
		t.Fatalf("%v", err)
	}
	dead := s.AwaitDead("price")
	fmt.Println(dead.Trace, strings.Contains(dead.Cause, "sold out"))
	// Output: order-1 true
}

func TestAMockKeepsOnlyWhatCommits(t *testing.T) {
	for name, options := range map[string][]flow.Option{"stored": nil, "non-persistent": {flow.NonPersistent()}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				price := nodetest.MockEndpoint("price", func(c *flow.Context, _ string) (int, error) {
					if c.Attempt() == 1 {
						return 0, errors.New("not yet")
					}
					return c.Attempt(), nil
				})
				undo := flow.Interceptor{Stage: func(c *flow.Context, run func() error) error {
					if err := run(); err != nil || c.Attempt() != 2 {
						return err
					}
					return errors.New("undone after the mock has answered")
				}}
				s := nodetest.New(t, []string{"a"}, node.WithEndpoints(total, price.Endpoint()), node.WithInterceptors(undo))
				var got []any
				for _, item := range []string{"pot", "kettle"} {
					got = append(got, nodetest.Call[int](s, "a", "total", Order{item, 10}, options...))
					synctest.Wait()
					price.Answer(byLength)
				}
				if got = append(got, price.Expect(s), price.Expect(s)); !slices.Equal(got, []any{30, 60, "pot", "kettle"}) {
					t.Errorf("got %v", got)
				}
				price.ExpectNothing(s, 10*time.Second)
			})
		})
	}
}

func TestAMockCountsOnceAcrossKills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flows = 20
		price := nodetest.MockEndpoint("price", func(c *flow.Context, _ string) (int, error) {
			select {
			case <-time.After(100 * time.Millisecond):
			case <-c.Done():
			}
			return 1, nil
		})
		done := nodetest.MockTerminator[int, int]("done")
		s := nodetest.New(t, []string{"a"}, node.WithEndpoints(total, price.Endpoint().With(flow.Settings{Workers: 4}), done.Endpoint()))
		for i := range flows {
			if err := s.Node("a").Initiator("shop").Request(t.Context(), "t", "total", Order{fmt.Sprint(i), i}, flow.To("done", i)); err != nil {
				t.Fatal(err)
			}
		}
		for _, d := range []time.Duration{100 * time.Millisecond, 150 * time.Millisecond} { // as attempts commit, and while they run
			time.Sleep(d)
			s.Restart("a")
		}
		ended, asked := map[int]bool{}, map[string]bool{}
		for range flows {
			state, sum := done.Expect(s)
			if ended[state] = true; state != sum {
				t.Errorf("flow %d came to %d", state, sum)
			}
		}
		s.Kill("a") // what a mock has kept needs no node
		for range flows {
			asked[price.Expect(s)] = true
		}
		if len(ended) != flows || len(asked) != flows {
			t.Errorf("of %d flows, %d ended and %d were priced", flows, len(ended), len(asked))
		}
		price.ExpectNothing(s, 0)
		done.ExpectNothing(s, 0)
	})
}

func TestFlowFailuresSayWhatWentWrong(t *testing.T) {
	type kit = *nodetest.Society
	type mock = *nodetest.Mock[string, int]
	for want, misuse := range map[string]func(kit, mock){
		"after 2s: mock price expected a message, but none was committed": func(s kit, m mock) { m.Expect(s) },
		"mock price expected nothing, but got pot": func(s kit, m mock) {
			nodetest.Call[int](s, "a", "price", "pot")
			m.ExpectNothing(s, 0)
		},
		"flow test-1 from node a: prize gave no reply to string pot in 2s\n\tprize has 1 unfinished: no node serves it": func(s kit, _ mock) { nodetest.Call[int](s, "a", "prize", "pot") },
		"after 2s: stage price has no dead message\n\tprice has 1 unfinished: it is stopped on a": func(s kit, _ mock) {
			s.Set(society.TypeEndpoint, "price", "{stopped: true}")
			_ = s.Node("a").Initiator("shop").Send(context.Background(), "t", "price", "pot")
			s.AwaitDead("price")
		},
		"none was committed\n\tprice has 1 dead: ": func(s kit, m mock) {
			_ = s.Node("a").Initiator("shop").Send(context.Background(), "t", "price", Order{})
			m.Expect(s)
		},
		"sold out": func(s kit, m mock) {
			m.Answer(func(*flow.Context, string) (int, error) { return 0, flow.Refuse(errors.New("sold out")) })
			nodetest.Call[int](s, "a", "price", "pot")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			user := new(standIn)
			defer user.end()
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the test failed with %q, want %q", got, want)
				}
			}()
			price := nodetest.MockEndpoint[string, int]("price", nil)
			s := nodetest.New(user, []string{"a"}, node.WithEndpoints(price.Endpoint()))
			s.Timeout = 2 * time.Second
			misuse(s, price)
		})
	}
}
