package queue

import (
	"context"
	"log/slog"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

// Env is what the queues of one node share. Its fields are set before any runs.
type Env struct {
	// MessageLimit returns the node's limits.message.
	MessageLimit func() int64
	Logger       *slog.Logger
	Database     *sqlqueue.Opener
}

// refusal is why the node can never run a durable queue, or nil.
func (e *Env) refusal() error {
	if !e.Database.Exists() {
		return fault.Refused.New("the queue is durable, and its node has no database: set the society's database, or give the nodes one data folder")
	}
	return nil
}

// open returns a queue's table.
func (e *Env) open(ctx context.Context, name string) (table, error) {
	if err := e.refusal(); err != nil {
		return table{}, err
	}
	rows, err := e.Database.Open(ctx)
	if err != nil {
		return table{}, err
	}
	return table{rows.DB(), rows, name}, nil
}
