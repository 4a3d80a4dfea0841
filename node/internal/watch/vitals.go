package watch

import (
	"context"
	"maps"

	"github.com/rove-agents/rove/node/internal/host"
)

// Ping calls answered on the control agent, once that has done all that was asked of it before.
func (o *Observer) Ping(answered func()) { o.cfg.Host.Turn(func(error) { answered() }) }

// Durability returns how this node's durable work stands, without asking the database.
func (o *Observer) Durability(ctx context.Context) (host.Durability, error) {
	return await(ctx, o, o.cfg.Host.Durability)
}

// Totals returns how often each kind of thing has happened on this node.
func (o *Observer) Totals() map[host.NewsKind]uint64 {
	j := o.cfg.Journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.totals)
}
