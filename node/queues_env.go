package node

import (
	"context"
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/queue"
	"github.com/rove-agents/rove/node/internal/taker"
)

func (p *program) queueKind() agent.Kind {
	p.queues = new(queue.Env)
	return queue.NewKind(p.queues)
}

// prepareQueues opens nothing: the first durable queue or flow does.
func (s *starter) prepareQueues(context.Context) error {
	db, n := new(sqlqueue.Opener), s.n
	*s.queues = queue.Env{Logger: n.logger, MessageLimit: func() int64 { return n.Limits().Message }, Database: db}
	if address := s.databaseAddress(); strings.Contains(address, "://") {
		db.Source = sqldb.Source{URL: address, Society: s.gossip.Society}
	} else {
		db.Source = sqldb.Source{File: address, Society: s.gossip.Society}
	}
	if standIn := s.vault; s.Database != nil {
		db.Away = func() error { _, err := standIn.Open(); return err }
	}
	n.closers = append(n.closers, db.Close)
	return nil
}

// serveTakers lets programs in other languages take work from queues.
func (n *Node) serveTakers() {
	inside.Of(n).Takers = taker.Desk{
		Node: n.Name(), Load: new(taker.Load), Types: n.program.types, Command: n.command, Done: n.done,
		Pin: func(name string, t *taker.Taker) error {
			return n.await(context.Background(), func(done func(error)) { n.host.Pin(name, host.TapKind, t, done) })
		},
	}
}
