package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/node"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func start(stages ...pipeline.Stage) *node.Node {
	n, err := node.Start(context.Background(),
		node.WithName("a"), node.WithSingleNode(), node.WithLogger(slog.New(slog.DiscardHandler)), node.WithStages(stages...))
	check(err)
	return n
}

func Example() {
	words := pipeline.Expand("words", func(_ context.Context, line string) ([]string, error) { return strings.Fields(line), nil })
	long := pipeline.Filter("long", func(_ context.Context, word string) (bool, error) { return len(word) > 3, nil })
	upper := pipeline.Map("upper", func(_ context.Context, word string) (string, error) { return strings.ToUpper(word), nil })
	show := pipeline.Sink("show", func(_ context.Context, word string) error { _, err := fmt.Println(word); return err })
	ctx, n := context.Background(), start(words, long, upper, show)

	check(n.SetPipeline(ctx, "text", pipeline.Of(words, long, show)))
	check(n.Deliver(ctx, "text", "the quick fox"))
	check(n.SetPipeline(ctx, "text", pipeline.Settings{Stages: []pipeline.Step{
		{Stage: "words"}, {Stage: "upper", Workers: 8, Ordered: true}, {Stage: "show"},
	}}))
	check(n.Deliver(ctx, "text", "jumps over"))

	status, err := n.Pipeline(ctx, "text")
	check(err)
	fmt.Println(status.State, status.Stages[1].Workers, len(n.Pipelines(ctx)))
	check(n.Shutdown(ctx))
	// Output:
	// quick
	// JUMPS
	// OVER
	// running 8 1
}

func ExampleSource() {
	count := pipeline.Source("count", func(_ context.Context, at *int) ([]int, error) {
		if *at == 5 {
			return nil, io.EOF
		}
		*at++
		return []int{*at}, nil
	})
	batches := make(chan []int, 3)
	collect := pipeline.Sink("collect", func(_ context.Context, batch []int) error { batches <- batch; return nil })
	ctx, n := context.Background(), start(count, pipeline.Batch[int]("pairs"), collect)

	check(n.SetPipeline(ctx, "numbers", pipeline.Settings{Stages: []pipeline.Step{
		{Stage: "count"}, {Stage: "pairs", Size: 2, Within: time.Hour}, {Stage: "collect"},
	}}))
	fmt.Println(<-batches, <-batches, <-batches)
	check(n.Shutdown(ctx))
	// Output: [1 2] [3 4] [5]
}
