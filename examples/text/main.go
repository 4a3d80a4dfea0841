// Text runs the lines of some files through a pipeline on two nodes, swaps two of its
// stages while it runs, and checks that each line passed wholly through one arrangement.
//
//	go run ./examples/text [FILE...]
//
// With no files it reads Rove's own docs.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/node"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "text:", err)
		os.Exit(1)
	}
}

// arranged returns the pipeline with two stages in the middle, the first of them on node b.
func arranged(first, second string) pipeline.Settings {
	return pipeline.Settings{Stages: []pipeline.Step{
		{Stage: "lines"},
		{Stage: first, Node: "b", Workers: 4, Ordered: true},
		{Stage: second},
		{Stage: "audit", Node: "b"},
	}}
}

func run(ctx context.Context, paths []string, out io.Writer) (err error) {
	if len(paths) == 0 {
		paths = ownDocs()
	}
	files, err := openFiles(paths)
	if err != nil {
		return err
	}
	audit := &audit{begun: make(chan struct{})}
	common := []node.Option{
		node.WithStages(pipeline.Source("lines", files.read), editing("squeeze"), editing("clip"), pipeline.Sink("audit", audit.check)),
		node.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))),
	}
	a, err := node.Start(ctx, append(common, node.WithName("a"))...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Shutdown(ctx)) }()
	b, err := node.Start(ctx, append(common, node.WithName("b"), node.WithJoin(a.GossipAddress()))...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Shutdown(ctx)) }()

	if err := a.SetPipeline(ctx, "text", arranged("squeeze", "clip")); err != nil {
		return err
	}
	<-audit.begun
	if err := a.SetPipeline(ctx, "text", arranged("clip", "squeeze")); err != nil {
		return err
	}
	files.released.Store(true)
	if err := awaitEnd(ctx, a); err != nil {
		return err
	}
	return audit.report(out, files.lines, len(paths))
}

func awaitEnd(ctx context.Context, n *node.Node) error {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, err := n.Pipeline(ctx, "text")
		if err != nil || status.State == pipeline.Ended {
			return err
		}
		if source := status.Stages[0]; source.Failures > 0 {
			return errors.New(source.Problem)
		}
	}
}

func ownDocs() []string {
	paths, _ := filepath.Glob("docs/*.md") // the pattern is well formed
	if _, source, _, ok := runtime.Caller(0); ok && len(paths) == 0 {
		paths, _ = filepath.Glob(filepath.Join(filepath.Dir(source), "../../docs/*.md"))
	}
	return paths
}
