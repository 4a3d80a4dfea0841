package flows_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/agent/flow"
)

// ending is what a terminator is given.
type ending[S, M any] struct {
	State   S
	Message M
}

func endAt[S, M any](in inbox[ending[S, M]]) flow.Endpoint {
	return flow.Terminator("end", func(c *flow.Context, state *S, msg M) error { return in.keep(c, ending[S, M]{*state, msg}) })
}

func TestNestedCallsComputeAcrossNodes(t *testing.T) {
	type terms struct{ A, B, C, D, E float64 }
	type kept struct {
		Terms   terms
		Product float64
	}
	type mine struct {
		Number int
		Text   string
	}
	everywhere(t, func(t *testing.T, r *rig) {
		ends := newInbox[ending[mine, float64]](t)
		r.start("a", endAt(ends),
			flow.Staged("A",
				flow.Stage(func(c *flow.Context, s *kept, m terms) error { s.Terms = m; return c.Request("B", m) }),
				flow.Stage(func(c *flow.Context, s *kept, product float64) error {
					s.Product = product
					return c.Request("C", s.Terms)
				}),
				flow.Last(func(_ *flow.Context, s *kept, sum float64) (float64, error) { return s.Product - sum, nil })),
			flow.Single("D", func(_ *flow.Context, m terms) (float64, error) { return m.C / m.D, nil }))
		r.start("b",
			flow.Single("B", func(_ *flow.Context, m terms) (float64, error) { return m.A * m.B, nil }),
			flow.Staged("C",
				flow.Stage(func(c *flow.Context, e *float64, m terms) error { *e = m.E; return c.Request("D", m) }),
				flow.Last(func(_ *flow.Context, e *float64, quotient float64) (float64, error) { return quotient + *e, nil })))

		r.request("A", terms{2, 3, 4, 5, 6}, mine{42, "intact"})
		ends.expect(ending[mine, float64]{mine{42, "intact"}, -0.7999999999999998})
		checkCall(r, "A", terms{3, 4, 5, 6, 7}, 4.166666666666667)

		r.start("c")
		got, err := flow.Call[float64](r.ctx, r.from("c"), "t", "A", terms{3, 4, 5, 6, 7}, r.options()...)
		must(t, err)
		checkEqual(t, got, 4.166666666666667)
	})
}

func TestTheFirstStageHasTheGivenStateOrZero(t *testing.T) {
	type state struct{ N int }
	everywhere(t, func(t *testing.T, r *rig) {
		seen := newInbox[int](t)
		r.start("a",
			flow.Terminator("value", func(c *flow.Context, s *state, _ string) error { return seen.keep(c, s.N) }),
			flow.Staged("pointer",
				flow.Stage(func(c *flow.Context, s **state, m string) error { (*s).N++; return c.Next(m) }),
				flow.Stage(func(c *flow.Context, s **state, _ string) error { return seen.keep(c, (*s).N) })))
		r.send("value", "", flow.State(state{7}))
		r.send("value", "")
		r.send("pointer", "", flow.State(state{70}))
		r.send("pointer", "")
		seen.expect(7, 0, 71, 1)
	})
}

func TestAReplyToATopicReachesEverySubscriber(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		seen := newInbox[string](t)
		r.start("a b", flow.Subscription("news", func(c *flow.Context, state *string, n int) error {
			return seen.keep(c, fmt.Sprint(c.Node(), " ", *state, " ", n))
		}))
		r.start("c", times("double", 2))
		must(t, r.from("c").Request(r.ctx, "t", "double", 1337, flow.ToTopic("news", "kept"), r.options()...))
		seen.expect("a kept 2674", "b kept 2674")
		must(t, r.from("c").Publish(r.ctx, "t", "news", 1, flow.State("given")))
		seen.expect("a given 1", "b given 1")
		r.settle()
		seen.expectNoMore()
	})
}

func TestEveryLevelFindsItsStateAsItLeftIt(t *testing.T) {
	level := func(name, callee string) flow.Endpoint {
		return flow.Staged(name,
			flow.Stage(func(c *flow.Context, s *[]string, m string) error {
				*s = append(*s, name+"1")
				return c.Request(callee, m)
			}),
			flow.Stage(func(c *flow.Context, s *[]string, m string) error {
				*s = append(*s, name+"2")
				return c.Request("leaf", m)
			}),
			flow.Last(func(_ *flow.Context, s *[]string, m string) (string, error) { return m + fmt.Sprint(*s), nil }))
	}
	everywhere(t, func(_ *testing.T, r *rig) {
		r.start("a", level("x", "y"), level("z", "leaf"))
		r.start("b", level("y", "z"), flow.Single("leaf", func(_ *flow.Context, m string) (string, error) { return m + ".", nil }))
		checkCall(r, "x", "", "..[z1 z2].[y1 y2].[x1 x2]")
	})
}

func TestTypesNeedOnlyOverlap(t *testing.T) {
	type sent struct{ Shared, Extra string }
	type read struct {
		Missing int
		Shared  string
	}
	everywhere(t, func(t *testing.T, r *rig) {
		r.start("a",
			flow.Single("echo", func(_ *flow.Context, m read) (read, error) { return m, nil }),
			flow.Staged("proto",
				flow.Stage(func(c *flow.Context, s **wrapperspb.StringValue, m *wrapperspb.StringValue) error {
					*s = m
					return c.Next(0)
				}),
				flow.Last(func(_ *flow.Context, s **wrapperspb.StringValue, _ int) (string, error) { return (*s).GetValue(), nil })))
		checkCall(r, "echo", sent{"both", "mine"}, read{Shared: "both"})
		checkCall(r, "echo", read{1, "both"}, sent{Shared: "both"})
		checkCall(r, "echo", json.RawMessage(`{"Shared":"both","Extra":1}`), read{Shared: "both"})
		checkCall(r, "proto", wrapperspb.String("text"), "text")
		checkCall(r, "proto", json.RawMessage("null"), "")

		_, err := callFrom[read](r, "echo", 7)
		checkSays(t, err, "attempt 1 at stage echo", "cannot read")
	})
}
