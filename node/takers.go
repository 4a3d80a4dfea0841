package node

import (
	"context"

	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/taker"
)

// Takers is for package admin, which lets programs in other languages take work from
// queues. A Go program has an agent listen.
func (n *Node) Takers() taker.Desk {
	return taker.Desk{
		Node: n.Name(), Load: &n.taken, Types: n.program.types, Command: n.command, Done: n.done,
		Pin: func(name string, t *taker.Taker) error {
			return n.await(context.Background(), func(done func(error)) { n.host.Pin(name, host.TapKind, t, done) })
		},
	}
}
