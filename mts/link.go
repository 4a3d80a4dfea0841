package mts

import "math"

// Frame is a run of one channel's messages, numbered from First. Without
// messages it is a probe, which asks whether all before First have arrived.
type Frame struct {
	Channel *Channel
	// Origin is the node that transmitted the frame, and gets the answer.
	Origin string
	// Receiver is the incarnation that the frame is meant for.
	Receiver uint64
	// Low is the lowest number that the sender still holds. A receiver that has
	// not come so far starts there.
	Low       uint64
	First     uint64
	Envelopes []*Envelope
}

// Ack tells a sender how far a receiver has come. Each says all that the
// earlier ones said, so any may be lost.
type Ack struct {
	Channel  *Channel
	Receiver uint64
	// Handled is the number up to which every message has met its fate.
	Handled uint64
	// Trouble is nil if that was to be handled, and all is well.
	Trouble *Trouble
	// Single says that it is for just one message, whose sender asked for no
	// receipt. A link may let it wait briefly for other traffic.
	Single bool
}

// Trouble is the rare part of an [Ack].
type Trouble struct {
	// Failures are repeated until a frame's Low shows that the sender knows.
	Failures []Failure
	// Resend, if set, is the first number that did not arrive.
	Resend uint64
	// Ended says that the receiver has stopped, and will handle nothing more.
	Ended bool
	// Moved, if it has a node, is where the receiver went.
	Moved Location
}

// Failure is the fate of the messages from First to Last.
type Failure struct {
	First, Last uint64
	Err         error
}

// Link carries frames and acknowledgements between this node and others. It may
// lose, repeat and reorder them, but must not hold one for more than a minute.
// Its methods are called concurrently.
type Link interface {
	// Address returns what other nodes need to reach this one over this link.
	Address() string
	// Start makes the link pass what arrives to in.
	Start(in Inlet)
	// SetAddress says where a run of another node can be reached. It is called
	// again whenever that node returns, and with no address once it has left.
	SetAddress(node string, run uint64, address string)
	// Peer returns the link's way to a node, which need not be known yet.
	Peer(node string) Peer
	// Close writes out what it can, briefly, and waits for the link's goroutines.
	Close() error
}

// Peer is a link's way to one node. A link that needs a connection makes one
// when it is asked for its cost, and says [Unusable] until it has it.
type Peer interface {
	DestinationLink
	// Acknowledge transmits an acknowledgement, or loses it.
	Acknowledge(a Ack)
}

// Encrypter is a [Link] that may be given the messages that require encryption.
type Encrypter interface {
	Link
	// Encrypts always gives the same answer.
	Encrypts() bool
}

// Reporter is a [Peer] that has more to show than its cost.
type Reporter interface {
	Peer
	// Report may be called at any time, and must not block.
	Report() PeerReport
}

// PeerReport is how a link's way to one node stands.
type PeerReport struct {
	// Written and Read are the bytes on the network, over all connections so far.
	Written, Read uint64
	// Streams are the stream aspects of the present connection.
	Streams []string
	// Problem is why there is no connection, if one was tried.
	Problem string
}

// Inlet is the transport as a link sees it. None of its methods waits for an agent.
type Inlet interface {
	MessageDeliverer
	// Acknowledged passes on an acknowledgement that has arrived.
	Acknowledged(a Ack)
	// Connected says that a node can be reached afresh, and that what was
	// transmitted to it before may have been lost.
	Connected(node string)
}

// Unusable is the cost of a link that cannot reach a node now.
const Unusable = math.MaxInt

// Policy chooses among the ways to one node, which are in the order of the
// node's links. It returns an index, or -1 to wait. It must not block.
type Policy func(ways []DestinationLink) int

// LowestCost is the default policy. Of two equal links it takes the first.
func LowestCost(ways []DestinationLink) int {
	best, lowest := -1, Unusable
	for i, way := range ways {
		if cost := way.Cost(); cost < lowest {
			best, lowest = i, cost
		}
	}
	return best
}
