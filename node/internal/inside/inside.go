// Package inside gives package admin the parts of a node that users have no need of.
package inside

import (
	"github.com/rove-agents/rove/node/internal/taker"
	"github.com/rove-agents/rove/node/internal/watch"
)

// Parts are set by the time that the node has started.
type Parts struct {
	Observer *watch.Observer
	Takers   taker.Desk
	// GossipDropped counts the messages that gossip has knowingly dropped.
	GossipDropped func() uint64
}

// Door is embedded in a node, to which it adds no exported name.
type Door struct{ parts Parts }

func (d *Door) open() *Parts { return &d.parts }

// Of returns a node's parts.
func Of(node interface{ open() *Parts }) *Parts { return node.open() }
