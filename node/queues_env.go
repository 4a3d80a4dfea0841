package node

import "context"

// prepareQueues opens nothing: the first durable queue does.
func (s *starter) prepareQueues(context.Context) error {
	s.queues.Logger = s.n.logger
	s.queues.MessageLimit = func() int64 { return s.n.Limits().Message }
	return nil
}
