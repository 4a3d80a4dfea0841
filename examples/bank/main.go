// Bank shows what "durable: true" is worth. Tellers and accounts on three nodes,
// each a process, transfer money while the nodes are killed and frozen at random.
// It then audits the books, kills all three nodes, and audits what they find in
// the database. It fails unless the total is exact and every transfer was applied
// exactly once at both of its ends.
//
//	go run ./examples/bank --for 1m --seed 7
//	go run ./examples/bank --database postgres://localhost/scratch
//	go run ./examples/bank --durable=false    # the same agents lose money
//
// The seed fixes the order of the faults, but not what each one interrupts. The
// nodes stay on loopback and in a temporary folder. In PostgreSQL each run leaves
// a schema of its own, rove_bank_NUMBER.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rove-agents/rove/examples/internal/rig"
)

//go:embed society.yaml
var societyText []byte

type settings struct {
	limit    time.Duration
	seed     uint64
	database string
	durable  bool
}

func main() {
	rig.BeNode(kinds...)
	var set settings
	flag.DurationVar(&set.limit, "for", 30*time.Second, "how long to inject faults")
	flag.Uint64Var(&set.seed, "seed", uint64(rand.Uint32()), "the seed of the faults")
	flag.StringVar(&set.database, "database", "", "a postgres:// `URL`; without it, SQLite")
	flag.BoolVar(&set.durable, "durable", true, "whether the agents are durable")
	flag.Parse()

	dir, err := os.MkdirTemp("", "bank")
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, os.Stdout, dir, set)
		stop()
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "bank: %v\nthe nodes' logs and data are in %s\n", err, dir)
		os.Exit(1)
	}
	_ = os.RemoveAll(dir) // it is temporary anyway
}

// run keeps the bank open until the limit or the end of ctx, and audits it.
func run(ctx context.Context, out io.Writer, dir string, set settings) error {
	// Under its old name, the bank would resume from an earlier run's books.
	file := bytes.Replace(societyText, []byte("society: bank"), fmt.Append(nil, "society: bank_", rand.Uint32()), 1)
	file = bytes.ReplaceAll(file, []byte("durable: true"), fmt.Append(nil, "durable: ", set.durable))
	s := &rig.Society{Dir: dir, File: file, Nodes: nodeNames, Database: set.database}
	defer s.Stop()
	fmt.Fprintf(out, "seed %d, for %v\n", set.seed, set.limit)
	if err := s.Start(); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, set.limit)
	defer cancel()
	injected, err := s.Inject(ctx, out, set.seed, rig.Kill, rig.Freeze)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "injected kills %d freezes %d\n", injected[rig.Kill], injected[rig.Freeze])
	before, err := closeAndAudit(out, s)
	if err != nil {
		return err
	}

	fmt.Fprintln(out, "kill all nodes, and start them again")
	s.Stop()
	if err := s.Start(); err != nil {
		return err
	}
	after, err := closeAndAudit(out, s)
	if err != nil {
		return err
	}
	if after != before {
		return errors.New("the closed books have changed")
	}
	fmt.Fprintln(out, "the total is exact, and every transfer was applied exactly once")
	return nil
}

func closeAndAudit(out io.Writer, s *rig.Society) (summary string, err error) {
	b, err := closeBooks(s.Client(nodeNames[0]))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = b.audit(io.MultiWriter(out, &text))
	return text.String(), err
}
