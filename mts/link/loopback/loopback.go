// Package loopback is the link between the agents of one node.
package loopback

import "github.com/rove-agents/rove/mts"

// Plugin returns the link type "loopback", which has no settings.
func Plugin() mts.Plugin[mts.Link] {
	return mts.NewPlugin("loopback", func(_ struct{}, env mts.Env) (mts.Link, error) {
		return &link{node: env.Node}, nil
	})
}

type link struct {
	node string
	in   mts.Inlet
}

func (l *link) Start(in mts.Inlet)              { l.in = in }
func (*link) Address() string                   { return "" }
func (*link) SetAddress(string, uint64, string) {}
func (*link) Borrows()                          {}
func (*link) Encrypts() bool                    { return true } // nothing leaves the process
func (*link) Close() error                      { return nil }

func (l *link) Peer(node string) mts.Peer {
	if node == l.node {
		return l
	}
	return elsewhere{}
}

func (*link) Cost() int               { return 0 }
func (l *link) Forward(f *mts.Frame)  { l.in.Deliver(f) }
func (l *link) Acknowledge(a mts.Ack) { l.in.Acknowledged(a) }

// elsewhere is the way to any other node.
type elsewhere struct{}

func (elsewhere) Cost() int           { return mts.Unusable }
func (elsewhere) Forward(*mts.Frame)  {}
func (elsewhere) Acknowledge(mts.Ack) {}
