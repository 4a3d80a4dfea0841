package node

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Publish is [Node.Multicast] to the subscribers of a topic.
func (n *Node) Publish(ctx context.Context, topic string, msg any, options ...agent.SendOption) error {
	if len(options) == 0 && n.tracer == nil {
		return n.host.Publish(ctx, topic, msg, nil)
	}
	o := sendOptions(options)
	span := n.tracer.Send(ctx, "publish", topic, msg, &o)
	return span.End(n.host.Publish(ctx, topic, msg, &o))
}

// PublishConfirmed is [agent.Context.PublishConfirmed], and waits until ctx ends.
func (n *Node) PublishConfirmed(ctx context.Context, topic string, msg any, options ...agent.SendOption) (agent.Gathered, error) {
	o := sendOptions(options)
	o.Receipt = true
	return n.gather(ctx, topic, msg, agent.All, o)
}

// Survey is [agent.Context.Survey], and waits until ctx ends.
func (n *Node) Survey(ctx context.Context, topic string, question any, want int, options ...agent.SendOption) (agent.Gathered, error) {
	return n.gather(ctx, topic, question, want, sendOptions(options))
}

func (n *Node) gather(ctx context.Context, topic string, msg any, want int, o hosting.SendOptions) (agent.Gathered, error) {
	ctx, cancel := n.whileRunning(ctx)
	defer cancel()
	span := n.tracer.Send(ctx, "publish", topic, msg, &o)
	gathered, err := n.host.Gather(ctx, topic, msg, want, o)
	return gathered, span.End(err)
}

// Topic is a topic that is offered or has been published, or a pattern.
type Topic struct {
	Name string
	// Publishers have offered it. Subscribers have this pattern or, for a topic, any that matches.
	Publishers, Subscribers []string
	// Published counts its messages since their nodes started. Unheard of them had no
	// subscriber, and Dropped copies were dropped for [agent.KeepLatest].
	Published, Unheard, Dropped uint64
	// Rate is its messages a second, over the last five.
	Rate float64
}

// Topics returns the society's, sorted by name. With an error, the counts leave out
// the nodes that it names.
func (n *Node) Topics(ctx context.Context) ([]Topic, error) {
	all := map[string]*Topic{}
	entry := func(name string) *Topic {
		if all[name] == nil {
			all[name] = &Topic{Name: name}
		}
		return all[name]
	}
	counts, err := askNodes(n.liveNodes(), func(node string) ([]*agentpb.TopicCount, error) {
		return fetch(ctx, n, "count topics", func(d time.Duration, done func([]*agentpb.TopicCount, error)) {
			n.host.TopicCounts(node, d, done)
		})
	})
	for _, c := range slices.Concat(counts...) {
		t := entry(c.GetName())
		t.Published, t.Unheard, t.Dropped, t.Rate = t.Published+c.GetPublished(), t.Unheard+c.GetUnheard(), t.Dropped+c.GetDropped(), t.Rate+c.GetRate()
	}
	for name, agents := range n.host.Interested(agentpb.Interest_OFFER) {
		entry(name).Publishers = agents
	}
	for name, agents := range n.host.Interested(agentpb.Interest_PATTERN) {
		entry(name).Subscribers = agents
	}
	var sorted []Topic
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !strings.ContainsAny(name, "*>") {
			all[name].Subscribers = n.host.Subscribers(name)
		}
		sorted = append(sorted, *all[name])
	}
	return sorted, err
}
