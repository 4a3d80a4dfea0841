package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Item has a letter in its trail for each stage that it has passed.
type Item struct {
	N          int
	Trail, Pad string
}

type steps = []pipeline.Step

// world is a society whose stages note what they see.
type world struct {
	*nodetest.Society
	t *testing.T

	mu      sync.Mutex
	got     []Item
	batches []int
	calls   int // of slow
	read    int
	total   int // that the source has
	pad     string
}

func run(t *testing.T, nodes string, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t}
		w.Society = nodetest.FromFile(t, "society: s\nnodes: [{name: "+strings.ReplaceAll(nodes, " ", "}, {name: ")+"}]", node.WithStages(w.stages()...))
		test(w)
	})
}

func marking(name string) pipeline.Stage {
	return pipeline.Map(name, func(_ context.Context, it Item) (Item, error) {
		it.Trail += name
		return it, nil
	})
}

func waiting(name string, wait func(Item) time.Duration) pipeline.Stage {
	return pipeline.Map(name, func(ctx context.Context, it Item) (Item, error) {
		select {
		case <-time.After(wait(it)):
		case <-ctx.Done():
		}
		return it, ctx.Err()
	})
}

func (w *world) stages() []pipeline.Stage {
	return []pipeline.Stage{
		marking("x"), marking("y"), marking("z"),
		waiting("slow", func(Item) time.Duration { w.with(func() { w.calls++ }); return time.Millisecond }),
		waiting("uneven", func(it Item) time.Duration { return time.Duration(8-it.N%8) * time.Millisecond }),
		waiting("sluggish", func(Item) time.Duration { return 100 * time.Millisecond }),
		waiting("stuck", func(Item) time.Duration { return time.Hour }),
		pipeline.Filter("even", func(_ context.Context, it Item) (bool, error) { return it.N%2 == 0, nil }),
		pipeline.Map("number", func(_ context.Context, it Item) (int, error) { return it.N, nil }),
		pipeline.Map("fussy", func(_ context.Context, it Item) (Item, error) {
			switch it.N {
			case 1:
				return it, errors.New("not one")
			case 2:
				panic("not two")
			case 3:
				runtime.Goexit()
			}
			return it, nil
		}),
		pipeline.Batch[Item]("batch"),
		pipeline.Expand("unbatch", func(_ context.Context, items []Item) ([]Item, error) {
			w.with(func() { w.batches = append(w.batches, len(items)) })
			return items, nil
		}),
		pipeline.Source("count", func(_ context.Context, at *int) (items []Item, err error) {
			w.with(func() {
				for ; len(items) < 10 && *at < w.total; *at++ {
					items = append(items, Item{N: *at, Pad: w.pad})
				}
				if w.read += len(items); *at == w.total {
					err = io.EOF
				}
			})
			return items, err
		}),
		pipeline.Sink("keep", func(_ context.Context, it Item) error {
			w.with(func() { w.got = append(w.got, it) })
			return nil
		}),
		pipeline.Sink("drop", func(context.Context, any) error { return nil }),
	}
}

func (w *world) with(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// supply gives the source its items.
func (w *world) supply(total, size int) {
	w.with(func() { w.total, w.pad = total, strings.Repeat("p", size) })
}

// list reads "x@b >inner" as stage x on node b, and then the pipeline inner.
func list(text string) (s pipeline.Settings) {
	for word := range strings.FieldsSeq(text) {
		var step pipeline.Step
		step.Stage, step.Node, _ = strings.Cut(word, "@")
		if name, nested := strings.CutPrefix(step.Stage, ">"); nested {
			step.Stage, step.Pipeline = "", name
		}
		s.Stages = append(s.Stages, step)
	}
	return s
}

func (w *world) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) set(name string, s pipeline.Settings) {
	w.t.Helper()
	w.must(w.Node("a").SetPipeline(w.t.Context(), name, s))
}

func (w *world) send(from, to int) {
	w.t.Helper()
	for n := from; n < to; n++ {
		w.must(w.Node("a").Send(w.t.Context(), "p", Item{N: n}))
	}
}

func (w *world) status() pipeline.Status {
	w.t.Helper()
	s, err := w.Node(w.Running()[0]).Pipeline(w.t.Context(), "p")
	w.must(err)
	return s
}

// await returns what the sink has, once that is n items or more.
func (w *world) await(n int) (got []Item) {
	w.t.Helper()
	w.Await(func() error {
		if w.with(func() { got = slices.Clone(w.got) }); len(got) < n {
			return fmt.Errorf("the sink has %d items of %d", len(got), n)
		}
		return nil
	})
	return got
}

func (w *world) awaitState(want pipeline.State) {
	w.t.Helper()
	w.Await(func() error {
		if s, _ := w.Node(w.Running()[0]).Pipeline(w.t.Context(), "p"); s.State != want {
			return fmt.Errorf("the status is %+v", s)
		}
		return nil
	})
}

// awaitStages waits until the society has just so many.
func (w *world) awaitStages(want int) {
	w.t.Helper()
	w.Await(func() error {
		if stages := w.Node(w.Running()[0]).Agents("p/"); len(stages) != want {
			return fmt.Errorf("the stages are %v", stages)
		}
		return nil
	})
}

// expect checks that the items 0 to n-1 came once and in order, and returns their distinct trails.
func (w *world) expect(n int) (trails []string) {
	w.t.Helper()
	w.await(n)
	time.Sleep(time.Second)
	for i, it := range w.await(n) {
		if it.N != i {
			w.t.Fatalf("item %d came in place %d", it.N, i)
		}
		trails = append(trails, it.Trail)
	}
	for _, name := range w.Running() {
		if dead := w.Node(name).DeadLetters(); len(dead) > 0 {
			w.t.Errorf("%s has %d dead letters, the first %+v", name, len(dead), dead[0])
		}
	}
	return slices.Compact(trails)
}

func equal[T comparable](t *testing.T, got []T, want ...T) {
	if t.Helper(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func fails(t *testing.T, err error, text string) {
	if t.Helper(); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
