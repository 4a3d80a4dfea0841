// Calculator computes a*b - (c/d + e) as a flow through four endpoints on two nodes.
//
//	go run ./examples/calculator 2 3 4 5 6
//
// It logs each stage with its node on standard error, and prints the result last.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "calculator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, log io.Writer) error {
	in, err := parse(args)
	if err != nil {
		return fmt.Errorf("%w\nusage: calculator A B C D E, to compute A*B - (C/D + E)", err)
	}
	result, err := calculate(ctx, in, log)
	if err == nil {
		fmt.Fprintln(out, result) // the nodes have ended, so no log line follows
	}
	return err
}

func calculate(ctx context.Context, in Input, log io.Writer) (result float64, err error) {
	// The nodes share an SQLite file in this folder, which holds the stages' queues.
	data, err := os.MkdirTemp("", "calculator")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(data)) }()
	start := func(options ...node.Option) (*node.Node, error) {
		quiet := slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError}))
		return node.Start(ctx, append(options, node.WithData(data), node.WithLogger(quiet), node.WithInterceptors(logStages(log)))...)
	}

	a, err := start(node.WithName("a"), node.WithEndpoints(formula, divide))
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, a.Shutdown(context.Background())) }()
	b, err := start(node.WithName("b"), node.WithEndpoints(multiply, divideAndAdd), node.WithJoin(a.GossipAddress()))
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, b.Shutdown(context.Background())) }()

	return flow.Call[float64](ctx, a.Initiator("calculator"), "calculation-1", "formula", in)
}

func logStages(log io.Writer) flow.Interceptor {
	return flow.Interceptor{Stage: func(c *flow.Context, run func() error) error {
		fmt.Fprintf(log, "%s: node %s runs %s, for %s\n", c.TraceID(), c.Node(), c.Stage(), c.From())
		return run()
	}}
}

func parse(args []string) (in Input, err error) {
	fields := []*float64{&in.A, &in.B, &in.C, &in.D, &in.E}
	if len(args) != len(fields) {
		return in, fmt.Errorf("it takes %d numbers, and was given %d", len(fields), len(args))
	}
	for i, arg := range args {
		x, err := strconv.ParseFloat(arg, 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return in, fmt.Errorf("%c is %q, which is not a finite number", 'A'+i, arg)
		}
		*fields[i] = x
	}
	return in, nil
}
