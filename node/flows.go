package node

import (
	"context"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/internal/flows"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/setup"
)

// WithEndpoints gives the node endpoints of flows to serve. Of two with one name,
// given in different calls, the later wins.
func WithEndpoints(endpoints ...flow.Endpoint) Option {
	return func(o *setup.Options) { o.Endpoints = override(o.Endpoints, endpoints, flow.Endpoint.Name) }
}

// WithInterceptors wraps the stages that the node runs, and the flows that it begins.
func WithInterceptors(interceptors ...flow.Interceptor) Option {
	return func(o *setup.Options) { o.Interceptors = append(o.Interceptors, interceptors...) }
}

// Initiator returns the means to begin flows under a sender's name, such as "checkout".
// The node need serve no endpoint itself.
func (n *Node) Initiator(from string) *flow.Initiator { return n.flows.Initiator(from) }

// prepareFlows starts nothing: an endpoint, or the first initiation, does.
func (s *starter) prepareFlows(context.Context) error {
	n := s.n
	n.flows = flows.New(flows.Config{
		Node: s.self.Name, Run: s.stored.Run, Endpoints: s.Endpoints, Interceptors: n.tracer.Around(s.Interceptors),
		Database: s.queues.Database, Types: s.types, Logger: n.logger, MessageLimit: s.queues.MessageLimit,
		Members: func() []cluster.Member { return n.cluster.Members() },
		Pin: func(name string, port *flows.Port) {
			n.host.Pin(name, host.PortKind, port, func(err error) {
				if err == nil {
					n.pages.Publish(func(error) {}) // or replies and warnings would wait for gossip
				} else if !n.host.Closing() {
					n.logger.Error("flows cannot reach other nodes or agents", "error", err)
				}
			})
		},
		Advertise: func() {
			if err := n.editProfile(func(p *cluster.Profile) { p.Flows = n.flows.Offer() }); err != nil {
				n.logger.Error("cannot tell the other nodes of this one's endpoints", "error", err)
			}
		},
	})
	n.closers = append(n.closers, n.flows.Close)
	return nil
}

func (n *Node) editProfile(edit func(*cluster.Profile)) error {
	n.profiling <- struct{}{}
	defer func() { <-n.profiling }()
	profile := n.cluster.Self().Profile
	edit(&profile)
	return n.cluster.SetProfile(profile)
}
