// Workers runs a pool of three workers on one queue, each in a process of its own. One
// of them is killed in the middle of a job. The queue gives that job to another
// once its node is found to have failed, which takes about five seconds.
//
//	go run ./examples/workers
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
)

const workers, jobs = 3, 60

func main() {
	name := flag.String("name", "", "be the worker with this name")
	join := flag.String("join", "", "the gossip address that a worker joins")
	flag.Parse()

	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	var err error
	if *name == "" {
		err = lead(ctx)
	} else {
		err = work(ctx, *name, *join)
	}
	if cancel(); err != nil {
		log.Fatal(err)
	}
}

func start(ctx context.Context, name string, options ...node.Option) (*node.Node, error) {
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	return node.Start(ctx, append(options, node.WithSociety("workers"), node.WithName(name), node.WithKinds(workerKind), node.WithLogger(logger))...)
}

func work(ctx context.Context, name, join string) error {
	n, err := start(ctx, name, node.WithJoin(join))
	if err != nil {
		return err
	}
	defer n.Close()
	if err := n.Spawn(ctx, name, "worker"); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin) // until the process that started this one ends
	return err
}

func lead(ctx context.Context) error {
	n, err := start(ctx, "office")
	if err != nil {
		return err
	}
	defer n.Close()
	if err := n.Spawn(ctx, "jobs", queue.Kind, queue.With(queue.Settings{Attempts: 3})); err != nil {
		return err
	}
	var pool []*exec.Cmd
	defer func() {
		for _, worker := range pool {
			_, _ = worker.Process.Kill(), worker.Wait() // either may find it killed already
		}
	}()
	for i := range workers {
		worker, err := hire(ctx, fmt.Sprint("worker-", i), n.GossipAddress())
		if err != nil {
			return err
		}
		pool = append(pool, worker)
	}
	if err := await(ctx, n, func(q node.Queue) bool { return len(q.Consumers) == workers }); err != nil {
		return err
	}
	return getWorkDone(ctx, n)
}

func getWorkDone(ctx context.Context, n *node.Node) error {
	folder, err := os.MkdirTemp("", "squares")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // it is only scratch
	for i := range jobs {
		if err := n.Send(ctx, "jobs", Job{i + 1, folder}); err != nil {
			return err
		}
	}
	if err := await(ctx, n, func(q node.Queue) bool { return q.Finished == jobs }); err != nil {
		return err
	}
	sum := 0
	for i := range jobs {
		text, err := os.ReadFile(filepath.Join(folder, strconv.Itoa(i+1)))
		if err != nil {
			return err
		}
		square, err := strconv.Atoi(string(text))
		if err != nil {
			return err
		}
		sum += square
	}
	fmt.Printf("all %d jobs are done, and their squares add up to %d\n", jobs, sum)
	return nil
}

// hire runs this program again, as a worker.
func hire(ctx context.Context, name, join string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	worker := exec.CommandContext(ctx, self, "-name", name, "-join", join)
	worker.Stdout, worker.Stderr = os.Stdout, os.Stderr
	if _, err := worker.StdinPipe(); err != nil {
		return nil, err
	}
	return worker, worker.Start()
}

func await(ctx context.Context, n *node.Node, done func(node.Queue) bool) error {
	for ; ; time.Sleep(20 * time.Millisecond) {
		q, err := n.Queue(ctx, "jobs")
		if err != nil || done(q) {
			return err
		}
	}
}
