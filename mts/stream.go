package mts

import "net"

// Stream is the part of an [Aspect] that wraps the bytes of links' connections.
// The two nodes of a connection use the streams that both have, in the dialler's
// order, the first nearest to the network.
type Stream struct {
	// Name is what the nodes agree on. Settings in which they must match are part of it.
	Name string
	// Required refuses a peer that lacks the stream, where otherwise it is left out.
	Required bool
	// Alone says that the stream changes no bytes, and so needs no agreement.
	Alone bool
	// Wrap is called after the handshake, at both ends, and may read and write.
	// Afterwards one goroutine writes, up to 256 KiB at a time, and one reads. A
	// write must be passed on before it returns. Any error ends the connection, and
	// what was in transit is sent again on the next.
	Wrap func(next net.Conn, c Connection) (net.Conn, error)
}

// Connection is what a handshake has established.
type Connection struct {
	// Link is the link's type, and Peer the other node.
	Link, Peer string
	// Dialled is true at just one end.
	Dialled bool
	// Session is 32 bytes that both ends know and no other connection has.
	Session []byte
	// Key is likewise, but known only to holders of the secret; nil if there is none.
	Key []byte
}

// Streamer is a [Link] whose bytes aspects can wrap. Where a stream is required, a
// node takes no other links than these and loopback.
type Streamer interface {
	Link
	// SetStreams is called before Start and at each change, which ends the connections.
	SetStreams(streams []*Stream)
}
