package node

import (
	"context"
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/node/internal/queue"
)

func (p *program) queueKind() agent.Kind {
	p.queues = new(queue.Env)
	return queue.NewKind(p.queues)
}

// prepareQueues opens nothing: the first durable queue does.
func (s *starter) prepareQueues(context.Context) error {
	env, n := s.queues, s.n
	env.Logger, env.MessageLimit = n.logger, func() int64 { return n.Limits().Message }
	if address := s.databaseAddress(); strings.Contains(address, "://") {
		env.Source = sqldb.Source{URL: address, Society: s.gossip.Society}
	} else {
		env.Source = sqldb.Source{File: address, Society: s.gossip.Society}
	}
	if standIn := s.vault; s.Database != nil {
		env.Away = func() error { _, err := standIn.Open(); return err }
	}
	n.closers = append(n.closers, env.Close)
	return nil
}
