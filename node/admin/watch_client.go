package admin

import (
	"context"
	"net/url"
	"strconv"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/watch"
)

// The API's description has the fields of these.
type (
	// Overview has each node's counts, queues and traffic, and the busiest agents.
	Overview = watch.Overview
	// NodeLoad is what one node of an [Overview] has done and holds.
	NodeLoad = watch.NodeLoad
	// StationQueues counts the messages that wait at a node's stations.
	StationQueues = watch.StationQueues
	// DrainProgress counts the agents that a drain has moved, and those that are left.
	DrainProgress = watch.DrainProgress
	// Traffic is what a node has transmitted to one node, which may be itself.
	Traffic = watch.Traffic
	// AgentLoad is what one agent has handled on its present node, and has yet to.
	AgentLoad = watch.AgentLoad
	// OpenMove is a move that has begun and not yet ended. WaitsFor completes "the move is waiting for".
	OpenMove = watch.OpenMove
	// Event is something that has happened in the society.
	Event = watch.Event
	// EventKind says what, such as "joined" or "moved". Later releases may have more.
	EventKind = watch.EventKind
)

// Overview returns the society's. A node that is silent for 0.7 s is marked so.
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	return get[Overview](ctx, c, "overview", nil)
}

// Why is [node.Node.Why].
func (c *Client) Why(ctx context.Context, agent string) (node.Explanation, error) {
	return get[node.Explanation](ctx, c, "why", url.Values{"agent": {agent}})
}

// Events calls f with up to 1000 recent events, and then with each new one, until f
// fails, ctx ends or the node ends the stream. It returns why.
func (c *Client) Events(ctx context.Context, recent int, f func(Event) error) error {
	return follow(ctx, c, "events", url.Values{"recent": {strconv.Itoa(recent)}}, follower[Event]{item: eventEvent, each: f})
}
