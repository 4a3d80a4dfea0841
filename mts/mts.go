// Package mts is the message transport service. It takes a message from one
// agent to another through a chain of stations:
//
//	agent → SendLink → SendQueue → Router → DestinationQueue → DestinationLink ═╗
//	agent ← ReceiveLink ← MessageDeliverer ←═════════════ link ═════════════════╝
//
// A [Link] joins the chain across nodes, and an [Aspect] wraps its stations.
// This file has the stations, in the order in which a message meets them.
//
// Each sender has a channel to each of its receivers. The sender numbers its
// messages and keeps them until the receiver has handled them; the receiver
// keeps a cursor, and so handles each once and in order. Down to the
// DestinationQueue a message passes exactly once, and must be passed on. Below
// it travel frames, which may be lost, repeated or reordered.
//
// A station only borrows the slice or the frame that it is given. To keep one,
// copy it; the envelopes themselves may be kept.
//
// Links and aspects are written with the stations and with what [Plugin], [Env],
// [Link] and [Aspect] name. [Transport], [Endpoint], [Spares], [New] and whatever only
// they take or return are the node's: no other program can obtain or use them, and
// they may change in any release.
package mts

// SendLink is one agent's way into the transport. It runs inside the agent's
// call of Send, and numbers the message. An error refuses the message, and is
// what the agent gets; nil means that the channel now holds it.
type SendLink interface {
	Send(e *Envelope) error
}

// SendQueue ends the sender's call. It is an actor stage, shared by many
// senders, that keeps their messages in order for the Router.
type SendQueue interface {
	Enqueue(batch []*Envelope)
}

// Router sorts messages by receiver. It runs in the SendQueue's stage.
type Router interface {
	Route(batch []*Envelope)
}

// DestinationQueue is an actor stage for one receiver that this node sends to.
// It follows the receiver from node to node, chooses a link, and transmits
// each message until it has been acknowledged.
type DestinationQueue interface {
	Dispatch(batch []*Envelope)
}

// DestinationLink is one link's way to the node of one receiver.
type DestinationLink interface {
	// Cost is what the [Policy] chooses by, or [Unusable]. It must not block.
	Cost() int
	// Forward transmits a frame, or loses it. It does not wait for the network.
	Forward(f *Frame)
}

// MessageDeliverer finds the receiver of a frame in the node's registry. If the
// receiver is not there, it tells the sender where it went.
type MessageDeliverer interface {
	Deliver(f *Frame)
}

// ReceiveLink is one agent's way out of the transport. It drops what the agent
// has had already, and puts the rest into its mailbox, in order.
type ReceiveLink interface {
	Receive(f *Frame)
}

// NameSupport is the transport's view of the white pages.
type NameSupport interface {
	// Lookup says where a name is. It must not block.
	Lookup(name string) (Location, bool)
}

// Location is where an agent runs.
type Location struct {
	Node string
	// Incarnation identifies this life of the agent. It is 0 for a name that is
	// only reserved, whose mail waits.
	Incarnation uint64
	// Epoch rises whenever the name changes hands.
	Epoch uint64
}
