package queue

import "log/slog"

// Env is what the queues of one node share. Its fields are set before any runs.
type Env struct {
	// MessageLimit returns the node's limits.message.
	MessageLimit func() int64
	Logger       *slog.Logger
}

func newStore(q *Queue) store { return newMemory(q) }
