package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
)

// unlucky is the job in the middle of which a worker's node is killed.
const unlucky = 20

// Job asks for the square of N, as a file in a folder.
type Job struct {
	N      int
	Folder string
}

// Worker takes jobs from the queue. It knows nothing of the other workers.
type Worker struct{}

var workerKind = agent.NewKind[Worker]("worker", Job{})

// Receive implements [agent.Agent].
func (*Worker) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		return queue.Listen(ctx, "jobs")
	case Job:
		time.Sleep(20 * time.Millisecond) // the hard work
		if attempt := queue.Attempt(ctx); attempt > 1 {
			fmt.Printf("job %d is retried: %s makes attempt %d\n", m.N, ctx.Name(), attempt)
		} else if m.N == unlucky {
			fmt.Printf("the node of %s is killed during job %d\n", ctx.Name(), m.N)
			return killProcess()
		}
		// The result is stored before the job is finished, and storing it twice does no harm.
		return os.WriteFile(filepath.Join(m.Folder, strconv.Itoa(m.N)), []byte(strconv.Itoa(m.N*m.N)), 0o600)
	}
	return nil
}

// killProcess is kill -9.
func killProcess() error {
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Kill()
	}
	time.Sleep(time.Minute) // the signal is not instant
	return errors.Join(errors.New("the process is still alive"), err)
}
