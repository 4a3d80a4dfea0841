// Chaos tries to make a society break its promises. It runs three nodes as real
// processes, in which ordinary and durable agents stream numbered messages to each
// other: directly, over topics, and through a memory queue and a durable one. Meanwhile
// it moves the agents and queues, kills and freezes the nodes, and cuts their connections.
// It prints what it injected and what it counted, and fails on a broken promise.
//
//	go run ./examples/chaos -for 1m -seed 7
//
// The seed fixes the order of the faults, but not what each one interrupts.
// Everything stays on loopback and in a temporary folder.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rove-agents/rove/examples/internal/rig"
)

func main() {
	rig.BeNode(kinds...)
	limit := flag.Duration("for", 30*time.Second, "how long to inject faults")
	seed := flag.Uint64("seed", uint64(rand.Uint32()), "the seed of the faults")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, *limit, *seed)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

// run injects faults until the limit or the end of ctx, lets the society settle, and judges it.
func run(ctx context.Context, out io.Writer, limit time.Duration, seed uint64) error {
	dir, err := os.MkdirTemp("", "chaos")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "seed %d, for %v\n", seed, limit)
	books := newLedger()
	s := newSociety(dir, books)
	if err = s.Start(); err == nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if err = inject(ctx, s, out, seed); err == nil {
			err = settle(s, books)
		}
	}
	s.Stop()

	counts, broken := books.judge()
	fmt.Fprintln(out, counts)
	if err := errors.Join(append(broken, err)...); err != nil {
		return fmt.Errorf("%w\nthe nodes' logs and data are in %s", err, dir)
	}
	fmt.Fprintln(out, "every promise held")
	return os.RemoveAll(dir)
}
