package acceptance

import (
	"math"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

type (
	basket struct {
		Items []string
		Price map[string]int
		Note  *string
	}
	byPointer struct{ N int }
)

var withBaskets = node.WithMessages(basket{}, &byPointer{})

func TestChangingAMessageAfterSendChangesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		release := w.hold("y")
		w.in("x", func(ctx *agent.Context) {
			b := basket{[]string{"egg"}, map[string]int{"egg": 1}, new("fresh")}
			p, m, raw := &byPointer{1}, wrapperspb.String("sent"), []byte("sent")
			for _, msg := range []any{b, p, m, raw} {
				w.check(ctx.Send("y", msg))
			}
			b.Items[0], b.Price["egg"], *b.Note, p.N, m.Value, raw[0] = "", 0, "", 0, "", 0
		})
		release()
		equal(t, next[basket](w, "y"), basket{[]string{"egg"}, map[string]int{"egg": 1}, new("fresh")})
		equal(t, next[*byPointer](w, "y").N, 1)
		equal(t, next[*wrapperspb.StringValue](w, "y").GetValue(), "sent")
		equal(t, string(next[[]byte](w, "y")), "sent")
	}, withBaskets)
}

func TestMessageArrivesInTheListedForm(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("y", there)
		for _, options := range [][]agent.SendOption{nil, {agent.NoCopy()}} {
			w.must(w.first.Send(w.ctx, "y", &basket{Items: []string{}}, options...))
			equal(t, next[basket](w, "y"), basket{Items: []string{}})
			w.must(w.first.Send(w.ctx, "y", byPointer{2}, options...))
			equal(t, next[*byPointer](w, "y"), &byPointer{2})
		}
	}, withBaskets)
}

func TestNoCopySharesOnOneNodeOnly(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("y", there)
		sent := &byPointer{3}
		w.must(w.first.Send(w.ctx, "y", sent, agent.NoCopy()))
		got := next[*byPointer](w, "y")
		equal(t, []any{got.N, got == sent}, []any{3, there == "a"})
	}, withBaskets)
}

func TestBasicTypesAndProtobufNeedNoListing(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("y", there)
		for _, msg := range []any{
			true, "", "not UTF-8 \xff", math.MinInt, int8(-1), uint64(math.MaxUint64), float32(0.1), math.Inf(-1),
			[]byte(nil), []byte{}, []string{"a"}, []float64{1.5}, map[string]int{"k": 1}, struct{}{}, time.Minute,
			time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), map[string]any{"list": []any{int64(1), "two", nil}},
		} {
			w.must(w.first.Send(w.ctx, "y", msg))
			equal(t, w.event("y").msg, msg)
		}
		tree, err := structpb.NewValue(map[string]any{"list": []any{1, "two"}})
		w.must(err)
		for _, msg := range []proto.Message{tree, new(wrapperspb.BoolValue)} {
			w.must(w.first.Send(w.ctx, "y", msg))
			equal(t, proto.Equal(next[proto.Message](w, "y"), msg), true)
		}
	})
}

func TestTypeThatOnlyOneNodeLists(t *testing.T) {
	w := newWorld(t, "")
	w.join("a", withBaskets)
	w.join("b")
	w.spawn("x", "a")
	w.spawn("y", "b")

	w.in("x", func(ctx *agent.Context) {
		w.check(ctx.Send("y", &byPointer{1}))
		w.check(ctx.Send("y", "next"))
	})
	back := next[agent.Undeliverable](w, "x")
	equal(t, back.Message, &byPointer{1})
	fails(t, back.Err, agent.ErrUnknownType, "y on node b", "acceptance.byPointer")
	equal(t, next[string](w, "y"), "next")

	answer := w.script(func(_ *probe, ctx *agent.Context) error { return ctx.Reply(basket{}) })
	fails(t, w.response("y", w.request("y", "x", answer)).Err, agent.ErrUnknownType, "acceptance.basket")
	fails(t, next[agent.Undeliverable](w, "x").Err, agent.ErrUnknownType)

	// A node carries an agent's messages and timers even if it cannot read them.
	w.send("x", "later", &byPointer{2})
	var timer agent.ID
	w.in("x", func(ctx *agent.Context) { timer = ctx.After(patience, basket{}) })
	w.travel("x", "b")
	w.spawn("later", "a")
	equal(t, next[*byPointer](w, "later").N, 2)
	w.travel("x", "a")
	w.in("x", func(ctx *agent.Context) { equal(t, ctx.Cancel(timer), true) })
}

func TestNamedJoinsTwoTypesAcrossBuilds(t *testing.T) {
	type order struct{ N, Old int }
	type purchase struct{ N, New int }
	w := newWorld(t, "")
	w.join("a", node.WithMessages(agent.Named("shop.Order", order{})))
	w.join("b", node.WithMessages(agent.Named("shop.Order", &purchase{})))
	w.spawn("y", "b")
	w.must(w.first.Send(w.ctx, "y", order{1, 2}))
	equal(t, next[*purchase](w, "y"), &purchase{N: 1})
}
