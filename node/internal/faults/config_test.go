package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

// editOf reads a line such as "patch agent:x {restart: true}".
func editOf(line string) society.Edit {
	words := append(strings.SplitN(line, " ", 3), "")
	typ, name, _ := strings.Cut(words[1], ":")
	return society.Edit{Op: society.Op(words[0]), Type: society.Type(typ), Name: name, Body: []byte(words[2])}
}

// tryEdit changes a node's configuration through any node.
func (w *world) tryEdit(from, on, line string) (society.Result, error) {
	return w.Node(from).Configuration(on).Edit(w.t.Context(), editOf(line))
}

func (w *world) edit(from, on, line string) society.Result {
	w.t.Helper()
	result, err := w.tryEdit(from, on, line)
	if err != nil {
		w.t.Fatalf("%s on %s: %v", line, on, err)
	}
	return result
}

func (w *world) object(from, on string, t society.Type) society.Object {
	w.t.Helper()
	o, err := w.Node(from).Configuration(on).Get(w.t.Context(), t, "")
	must(w.t, err)
	return o
}

func (w *world) wantDeclared(on string, names ...string) {
	w.t.Helper()
	objects, _, err := w.Node(on).Configuration(on).List(w.t.Context(), society.TypeAgent)
	must(w.t, err)
	var got []string
	for _, o := range objects {
		got = append(got, o.Name)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(names))) {
		w.t.Fatalf("%s declares %q, want %q", on, got, names)
	}
}

const streaming = `
society: shop
nodes:
  - {name: a, agents: [{name: a1, kind: worker}, {name: a2, kind: worker, durable: true}]}
  - {name: b, agents: [{name: b1, kind: worker}, {name: b2, kind: worker, durable: true}]}
  - {name: c, agents: [{name: c1, kind: worker}, {name: c2, kind: worker, durable: true}]}
`

func TestLiveChangesKeepEveryStreamWhole(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.setLinks(nodetest.Link{Delay: 2 * time.Millisecond})
		rounds := size(2, 10)
		items := 2000 * rounds
		ring := []string{"a1", "b1", "c2", "a2", "b2", "c1"} // each pairing of durable and not
		for i, name := range ring {
			w.tell("a", name, stream{To: ring[(i+1)%len(ring)], Count: items, Size: 100, Batch: 10, Pause: 25 * time.Millisecond})
		}
		nodes := w.Running()
		for round := range rounds {
			for i, on := range nodes {
				from, every := nodes[(i+1+round)%len(nodes)], fmt.Sprintf("{params: {Every: %dh}}", round+1)
				for _, line := range []string{
					"add aspect:statistics {}",
					"add agent:extra {kind: worker, durable: true}",
					"patch agent:" + on + "1 " + every,
					"patch agent:" + on + "2 " + every,
					"patch limits {channel: 2KiB, grace: 10s}",
					"patch link:tcp {listen: '127.0.0.1:0'}",
					"patch node {labels: {round: " + strconv.Itoa(round) + "}}",
					"remove aspect:statistics",
					"replace link:tcp {}",
					"remove limits",
					"remove agent:extra",
				} {
					if result := w.edit(from, on, line); len(result.Differences) == 0 {
						t.Fatalf("%s changed nothing on %s", line, on)
					}
					time.Sleep(30 * time.Millisecond)
				}
				w.edit(on, on, "remove link:tcp")
				time.Sleep(100 * time.Millisecond)
				w.edit(on, on, "add link:tcp {}")
			}
		}
		if sent := w.tally("a", "a1").Sent; sent == items {
			t.Fatal("the streams ended before the changes did")
		}
		for _, name := range ring {
			w.awaitCount("a", name, items)
		}
	})
}

func TestChangesLastThroughAKill(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		for _, line := range []string{
			"add agent:new {kind: worker, params: {Tally: {Count: 7}}}", "remove agent:b1", "remove agent:b2",
			"add aspect:statistics {}", "patch limits {grace: 7s}", "patch node {labels: {zone: west}}",
		} {
			w.edit("a", "b", line)
		}
		before := w.object("a", "b", society.TypeNode).Version
		w.Kill("b")
		w.AwaitMember("b", cluster.Failed)
		_, err := w.tryEdit("a", "b", "remove agent:new")
		wantError(t, err, agent.ErrUnreachable, "node b has failed")

		if export, err := w.Node("a").Export(t.Context(), society.YAML); err != nil || !slices.Equal(export.Missing, []string{"b"}) {
			t.Errorf("an export lacks %v: %v", export.Missing, err)
		}

		b := w.Restart("b")
		w.AwaitAgent("new", "b")
		w.wantWorker("a", "new", "b", 7)
		w.wantDeclared("b", "new")
		if names := b.Agents("b"); len(names) > 0 {
			t.Errorf("removed agents are back: %v", names)
		}
		if b.Limits().Grace != 7*time.Second || w.status("b").Aspects["statistics"] == nil || b.Members()[1].Labels["zone"] != "west" {
			t.Errorf("limits %+v, status %+v, member %+v", b.Limits(), w.status("b"), b.Members()[1])
		}
		history, err := w.Node("c").Configuration("b").History(t.Context())
		if must(t, err); len(history) != 7 || history[6].Version != before {
			t.Errorf("the history is %+v, want 7 versions up to %d", history, before)
		}
	})
}

func TestEditsFromSeveralNodesAtOnce(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		w.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: time.Millisecond})
		const each = 10
		w.edit("a", "a", "patch node {labels: {n: 0}}")
		var editors sync.WaitGroup
		won := make(chan string, 3)
		for _, from := range w.Running() {
			editors.Go(func() {
				for range each {
					if err := increment(t.Context(), w.Node(from).Configuration("a")); err != nil {
						t.Error(err)
					}
				}
			})
			editors.Go(func() {
				if _, err := w.tryEdit(from, from, "add agent:only {kind: worker}"); err == nil {
					won <- from
				} else if !errors.Is(err, agent.ErrNameTaken) {
					t.Error(err)
				}
			})
		}
		editors.Wait()
		if got := string(w.object("b", "a", society.TypeNode).Attributes); !strings.Contains(got, `"n":"30"`) {
			t.Errorf("after 30 increments: %s", got)
		}
		if len(won) != 1 {
			t.Fatalf("%d nodes became the home of one name", len(won))
		}
		home := <-won
		w.wantWorker("a", "only", home, 0)
		for _, on := range slices.DeleteFunc(w.Running(), func(on string) bool { return on == home }) {
			w.wantDeclared(on)
		}
	})
}

// increment reads a label, and writes it back one higher unless someone else was first.
func increment(ctx context.Context, c node.Configuration) error {
	for {
		o, err := c.Get(ctx, society.TypeNode, "")
		var attributes struct{ Labels struct{ N json.Number } }
		if err = cmp.Or(err, json.Unmarshal(o.Attributes, &attributes)); err != nil {
			return err
		}
		n, _ := attributes.Labels.N.Int64()
		e := editOf(fmt.Sprintf("patch node {labels: {n: %d}}", n+1))
		e.IfVersion = o.Version
		if _, err = c.Edit(ctx, e); !errors.Is(err, society.ErrStale) {
			return err
		}
	}
}

func TestSmallMessageLimitCanBeRaisedFromAnotherNode(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		for _, on := range w.Running() {
			w.edit("a", on, "patch limits {message: 200B, channel: 200B, node: 200B}")
		}
		w.object("a", "b", society.TypeSociety)
		w.apply("a", streaming)
		if got := w.Node("b").Limits().Message; got != 64<<20 {
			t.Errorf("the limit is %d", got)
		}
	})
}

func TestBusyPortIsRolledBackAndNotStored(t *testing.T) {
	busy, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, busy.Close()) }()
	data, w := t.TempDir(), new(world)
	run := func(name string, options ...node.Option) *node.Node {
		n, err := node.Start(t.Context(), append(options, node.WithName(name), node.WithData(data), node.WithLogger(slog.New(slog.DiscardHandler)),
			node.WithKinds(kindOf("worker", func() *worker { return &worker{world: w} })))...)
		must(t, err)
		t.Cleanup(n.Close)
		return n
	}
	a := run("a")
	b := run("b", node.WithJoin(a.GossipAddress()))
	must(t, a.Spawn(t.Context(), "source", "worker"))
	must(t, b.Spawn(t.Context(), "sink", "worker"))
	const items = 20_000
	must(t, a.Deliver(t.Context(), "source", stream{To: "sink", Count: items, Batch: 50, Pause: time.Millisecond}))

	link := func() string { return b.Members()[1].Links["tcp"] }
	first := link()
	_, err = a.Configuration("b").Edit(t.Context(), editOf("patch link:tcp {listen: '"+busy.Addr().String()+"'}"))
	wantError(t, err, society.ErrRefused, busy.Addr().String())
	if link() != first {
		t.Errorf("the link went from %s to %s", first, link())
	}
	// Its own port is not busy, and nor is a new one.
	for _, address := range []string{first, "127.0.0.1:0"} {
		_, err = a.Configuration("b").Edit(t.Context(), editOf("patch link:tcp {listen: '"+address+"'}"))
		must(t, err)
	}
	_, err = a.Configuration("b").Edit(t.Context(), editOf("patch link:tcp {listen: '"+busy.Addr().String()+"'}"))
	wantError(t, err, society.ErrRefused)
	for ctx, got := within(t, time.Minute), (tally{}); got.Count < items; time.Sleep(10 * time.Millisecond) {
		if got, err = node.Ask[tally](ctx, a, "sink", report{}); err != nil || len(got.Faults) > 0 {
			t.Fatal(got, err)
		}
	}

	b.Close()
	history, err := run("b").Configuration("b").History(t.Context())
	if must(t, err); len(history) != 3 {
		t.Errorf("the history is %+v, want a start and two edits", history)
	}
}
