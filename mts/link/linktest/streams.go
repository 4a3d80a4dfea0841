package linktest

import (
	"bytes"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/mts"
)

// tap is a stream that inverts every bit, and remembers what it has seen.
type tap struct {
	written, read atomic.Int64
	mu            sync.Mutex
	connections   []mts.Connection
}

func (t *tap) stream() []*mts.Stream {
	return []*mts.Stream{{Name: "invert", Required: true, Wrap: func(next net.Conn, c mts.Connection) (net.Conn, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.connections = append(t.connections, c)
		return tapped{next, t}, nil
	}}}
}

func (t *tap) seen() []mts.Connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.connections)
}

type tapped struct {
	net.Conn
	tap *tap
}

func (c tapped) Write(p []byte) (int, error) {
	c.tap.written.Add(int64(len(p)))
	return c.Conn.Write(invert(slices.Clone(p)))
}

func (c tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.read.Add(int64(len(invert(p[:n]))))
	return n, err
}

func invert(p []byte) []byte {
	for i := range p {
		p[i] = ^p[i]
	}
	return p
}

func checkStreams(r *rig) {
	r.secrets = []string{secret}
	a, b := r.pair()
	streamerA, ok := a.Link.(mts.Streamer)
	streamerB, _ := b.Link.(mts.Streamer)
	if !ok {
		r.Skip("the link is no mts.Streamer")
	}
	r.converse("without streams", a, b)
	var atA, atB tap
	streamerA.SetStreams(atA.stream())
	streamerB.SetStreams(atB.stream())
	const size = 10_000
	r.send("a message through a stream", a, b, a.frame("receiver", noise(size)))
	if written, read := atA.written.Load(), atB.read.Load(); written < size || read < size {
		r.Fatalf("of a message of %d bytes, a stream that was added saw %d written and %d read", size, written, read)
	}
	if !slices.ContainsFunc(atA.seen(), func(x mts.Connection) bool {
		return slices.ContainsFunc(atB.seen(), func(y mts.Connection) bool {
			return x.Peer == "b" && y.Peer == "a" && x.Dialled != y.Dialled && len(x.Session) == 32 && len(x.Key) == 32 &&
				bytes.Equal(x.Session, y.Session) && bytes.Equal(x.Key, y.Key) && !bytes.Equal(x.Session, x.Key)
		})
	}) {
		r.Fatalf("the two ends were not told of the same connection: %v and %v", atA.seen(), atB.seen())
	}
	r.keepApart(a, b, r.open("c").start()) // which lacks the stream
}
