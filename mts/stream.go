package mts

import (
	"net"
	"slices"
	"time"
)

// Stream is the part of an [Aspect] that wraps the bytes of links' connections.
// The two nodes of a connection use the streams that both have, in the dialler's
// order, the first nearest to the network.
type Stream struct {
	// Name is what the nodes agree on. Settings in which they must match are part of it.
	Name string
	// Required refuses a peer that lacks the stream, where otherwise it is left out.
	// On a running node that begins 15 s after the change, and one that is removed
	// stays on offer for as long, so that the change can reach the other nodes.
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

// changeOver is how long nodes may differ in their required streams, when those
// change: the order to change travels over the links that a refusal would cut.
const changeOver = 15 * time.Second

// streamSet is under the lock of the wiring.
type streamSet struct {
	listed, offered []*Stream
}

func (t *Transport) setStreams() {
	var listed []*Stream
	for _, a := range t.listed {
		if a.Stream != nil {
			listed = append(listed, a.Stream)
		}
	}
	s := &t.streams
	if slices.Equal(listed, s.listed) {
		return
	}
	offered := listed
	if t.started {
		offered = s.between(listed)
	}
	s.listed = listed
	if t.offer(offered); slices.Equal(offered, listed) {
		return
	}
	t.cfg.Clock.AfterFunc(changeOver, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if slices.Equal(s.offered, offered) {
			t.offer(listed)
		}
	})
}

// between returns streams that suit peers with either the present ones or next.
func (s *streamSet) between(next []*Stream) (both []*Stream) {
	optional := func(stream Stream) *Stream { stream.Required = false; return &stream }
	for _, stream := range next {
		if stream.Required && !slices.ContainsFunc(s.offered, func(old *Stream) bool { return old.Name == stream.Name && old.Required }) {
			stream = optional(*stream)
		}
		both = append(both, stream)
	}
	for _, old := range s.listed {
		if old.Required && !slices.ContainsFunc(next, func(stream *Stream) bool { return stream.Name == old.Name }) {
			both = append(both, optional(*old))
		}
	}
	return both
}

func (t *Transport) offer(streams []*Stream) {
	t.streams.offered = streams
	for _, link := range *t.links.Load() {
		if s, ok := link.Link.(Streamer); ok {
			s.SetStreams(streams)
		}
	}
}
