package debug_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/debug"
	"github.com/rove-agents/rove/mts/aspect/observe"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is two nodes, with aspects on a: ann is on a, and bob on b.
type world struct {
	*nodetest.Society
	t        *testing.T
	ann, bob *nodetest.Probe
}

func simulate(t *testing.T, aspects string, test func(*testing.T, *world), options ...node.Option) {
	synctest.Test(t, func(t *testing.T) {
		file := fmt.Sprintf("society: s\nnodes: [{name: a, aspects: [%s]}, {name: b}]", aspects)
		w := &world{t: t, Society: nodetest.FromFile(t, file, append(options, node.WithLogger(slog.New(slog.DiscardHandler)))...)}
		w.ann, w.bob = w.Probe("a", "ann"), w.Probe("b", "bob")
		w.AwaitAgent("bob", "b")
		test(t, w)
	})
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func report[T any](w *world, aspect string) (value T) {
	w.t.Helper()
	status, err := w.Node("a").Status(w.t.Context())
	must(w.t, err)
	text, err := json.Marshal(status.Aspects[aspect])
	must(w.t, err)
	must(w.t, json.Unmarshal(text, &value))
	return value
}

func (w *world) edit(on string, op society.Op, aspect string) {
	w.t.Helper()
	e := society.Edit{Op: op, Type: society.TypeAspect, Name: aspect}
	if op == "add" {
		e.Body = []byte("{}")
	}
	_, err := w.Node(on).Configuration(on).Edit(w.t.Context(), e)
	must(w.t, err)
}

func TestSerializationFailsOnOneNodeWhatWouldOnTwo(t *testing.T) {
	simulate(t, "", func(t *testing.T, w *world) {
		cat, bad := w.Probe("a", "cat"), wrapperspb.String("not UTF-8: \xff")
		w.ann.Send("cat", bad, agent.NoCopy())
		if got := nodetest.Expect[*wrapperspb.StringValue](cat); got != bad {
			t.Fatal("without the aspect, the message was copied")
		}
		w.edit("a", "add", "serialization")
		for _, to := range []string{"bob", "cat"} {
			w.ann.Send(to, bad, agent.NoCopy())
			if u := nodetest.Expect[agent.Undeliverable](w.ann); !errors.Is(u.Err, agent.ErrInvalid) || !strings.Contains(u.Err.Error(), "UTF-8") {
				t.Errorf("to %s: %v", to, u.Err)
			}
		}
		good := wrapperspb.String("fine")
		w.ann.Send("cat", good, agent.NoCopy())
		if got := nodetest.Expect[*wrapperspb.StringValue](cat); got == good || got.GetValue() != "fine" {
			t.Errorf("%v arrived, the same value: %t", got, got == good)
		}
	})
}

func TestScrambleReordersOnlyBelowTheChannel(t *testing.T) {
	const count = 200
	run := func(seed int) (arrived []uint64) {
		var mu sync.Mutex
		watcher := observe.Watcher{Received: func(e observe.Event) {
			mu.Lock()
			defer mu.Unlock()
			arrived = append(arrived, e.Seq)
		}}
		simulate(t, fmt.Sprintf("{type: scramble, seed: %d}", seed), func(t *testing.T, w *world) {
			w.Node("a").Ways()
			time.Sleep(time.Second)
			began := time.Now()
			for i := range count {
				must(t, w.Node("a").Send(t.Context(), "bob", i))
			}
			for i := range count {
				w.bob.Expect(i)
			}
			if r := report[struct{ Messages, Reordered int }](w, "scramble"); r.Messages != count || r.Reordered < count/2 || time.Since(began) > 50*time.Millisecond {
				t.Errorf("after %v the report is %+v", time.Since(began), r)
			}
		}, node.WithAspects(watcher.Aspect()))
		return arrived
	}
	if first := run(1); len(first) != count || slices.IsSorted(first) || !slices.Equal(first, run(1)) || slices.Equal(first, run(2)) {
		t.Errorf("the seed does not fix an order: %v", first)
	}
}

func TestAllAspectsComeAndGoUnderTraffic(t *testing.T) {
	simulate(t, "", func(t *testing.T, w *world) {
		w.SetLink("a", "b", nodetest.Link{Delay: time.Millisecond})
		cat, sent := w.Probe("a", "cat"), 0
		// Each change finds messages on their way, to both nodes.
		traffic := func() {
			w.ann.Do(func(ctx *agent.Context) (err error) {
				for range 10 {
					err = errors.Join(err, ctx.Send("bob", sent), ctx.Send("cat", sent))
					sent++
				}
				return err
			})
			time.Sleep(500 * time.Microsecond)
		}
		all := slices.Concat(observe.Plugins(), debug.Plugins())
		each := func(op society.Op, plugins []mts.Plugin[mts.Aspect]) {
			for _, p := range plugins {
				for _, on := range []string{"a", "b"} {
					traffic()
					w.edit(on, op, p.Name())
				}
			}
		}
		for _, to := range []string{"b", "a"} {
			each("add", all)
			if got := len(w.Node("a").Aspects()); got != 12 {
				t.Fatalf("the node has %d aspects", got)
			}
			w.order("hold", `{"to": "bob"}`)
			traffic()
			w.Cut("a", "b")
			traffic()
			w.Move("cat", to)
			traffic()
			report[any](w, "statistics")
			each("remove", all)
			slices.Reverse(all)
		}
		for i := range sent {
			w.bob.Expect(i)
			cat.Expect(i)
		}
		for _, p := range []*nodetest.Probe{w.ann, w.bob, cat} {
			p.ExpectNothing(5 * time.Second)
		}
	})
}

func TestBadSettings(t *testing.T) {
	for _, c := range [][3]string{
		{"scramble", `{"window": 1}`, "from 2"},
		{"scramble", `{"delay": "1m"}`, "at most 1s"},
		{"stepper", `{"hold": ["@@a"]}`, "control agent"},
		{"stepper", `{"hold": ["x"], "all": true}`, "either"},
	} {
		i := slices.IndexFunc(debug.Plugins(), func(p mts.Plugin[mts.Aspect]) bool { return p.Name() == c[0] })
		if _, err := debug.Plugins()[i].New([]byte(c[1]), mts.Env{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: %v", c[0], c[1], err)
		}
	}
}
