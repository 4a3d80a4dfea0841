package node

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/society"
)

// courier carries the white pages over gossip. They exist first, so that they
// can hear from the moment that gossip starts.
type courier struct {
	cluster atomic.Pointer[cluster.Cluster]
}

func (c *courier) Send(node string, msg []byte) {
	if to := c.cluster.Load(); to != nil {
		to.Send(node, msg)
	}
}

// store is the node's configuration as its host edits it.
type store struct{ *society.Store }

func (s store) Declare(d host.Declaration) error {
	return s.Store.Declare(society.Agent{
		Name: d.Name, Kind: d.Kind, Params: d.Params, Restart: d.Restart, Durable: d.Durable, Requires: d.Requires,
	})
}

func (s store) Undeclare(name string) error {
	_, err := s.Remove(name)
	return err
}

// quieter turns protoactor's routine messages into debug ones.
type quieter struct{ slog.Handler }

func demote(level slog.Level) slog.Level {
	if level < slog.LevelWarn {
		return slog.LevelDebug
	}
	return level
}

func (q quieter) Enabled(ctx context.Context, level slog.Level) bool {
	return q.Handler.Enabled(ctx, demote(level))
}

func (q quieter) Handle(ctx context.Context, r slog.Record) error {
	r.Level = demote(r.Level)
	return q.Handler.Handle(ctx, r)
}
