package stream

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/proto/linkpb"
)

// streamSet is the node's stream aspects, until the next change.
type streamSet struct{ all []*mts.Stream }

func (l *link) SetStreams(streams []*mts.Stream) {
	if slices.Equal(streams, l.streams.Load().all) {
		return
	}
	set := &streamSet{slices.Clone(streams)}
	l.streams.Store(set)
	for _, p := range l.allPeers() {
		if c := p.conn.Load(); c != nil && c.streams != set {
			c.close(errStreamsChanged)
		}
		p.hurry()
	}
}

var errStreamsChanged = errors.New("the stream aspects have changed")

func (s *streamSet) offers() (offers []*linkpb.Hello_Stream) {
	for _, stream := range s.all {
		if !stream.Alone {
			offers = append(offers, &linkpb.Hello_Stream{Name: stream.Name, Required: stream.Required})
		}
	}
	return offers
}

// agree returns the names of the streams that both have, in the dialler's order. The
// two nodes come to the same answer, or to the same error.
func agree(dialler, listener *linkpb.Hello) (agreed []string, err error) {
	lacks := func(has, other *linkpb.Hello, name string) error {
		return refuse("node %s requires the stream aspect %.100q, which node %s lacks or has with other settings",
			has.GetNode(), name, other.GetNode())
	}
	rest := slices.Clone(listener.GetStreams())
	for _, offer := range dialler.GetStreams() {
		if i := slices.IndexFunc(rest, func(s *linkpb.Hello_Stream) bool { return s.GetName() == offer.GetName() }); i >= 0 {
			agreed, rest = append(agreed, offer.GetName()), slices.Delete(rest, i, i+1)
		} else if offer.GetRequired() {
			return nil, lacks(dialler, listener, offer.GetName())
		}
	}
	if i := slices.IndexFunc(rest, (*linkpb.Hello_Stream).GetRequired); i >= 0 {
		return nil, lacks(listener, dialler, rest[i].GetName())
	}
	return agreed, nil
}

// arrange returns the streams to use. Those that stand alone keep their places, and
// the agreed ones share theirs in the agreed order.
func (s *streamSet) arrange(agreed []string) (used []*mts.Stream) {
	var shared []*mts.Stream
	for _, name := range agreed {
		shared = append(shared, s.all[slices.IndexFunc(s.all, func(m *mts.Stream) bool {
			return !m.Alone && m.Name == name && count(shared, m) < count(s.all, m)
		})])
	}
	next := shared
	for _, stream := range s.all {
		if stream.Alone {
			used = append(used, stream)
		} else if len(next) > 0 && slices.Contains(shared, stream) {
			used, next = append(used, next[0]), next[1:]
		}
	}
	return used
}

func count(streams []*mts.Stream, stream *mts.Stream) (n int) {
	for _, s := range streams {
		if s == stream {
			n++
		}
	}
	return n
}

// wrap puts one stream over a connection.
func wrap(stream *mts.Stream, next net.Conn, c mts.Connection) (_ net.Conn, err error) {
	g := &guarded{name: stream.Name}
	defer g.rescue(&err)
	c.Session, c.Key = slices.Clone(c.Session), slices.Clone(c.Key)
	if g.Conn, err = stream.Wrap(next, c); err != nil {
		return nil, refuse("stream aspect %s: %w", stream.Name, err)
	} else if g.Conn == nil {
		return nil, refuse("stream aspect %s returned no connection", stream.Name)
	}
	return g, nil
}

// guarded makes an error of an aspect's panic.
type guarded struct {
	net.Conn
	name string
}

func (g *guarded) rescue(err *error) {
	if r := recover(); r != nil {
		*err = refusal{fmt.Errorf("stream aspect %s panicked: %v", g.name, r)}
	}
}

func (g *guarded) Read(p []byte) (n int, err error) {
	defer g.rescue(&err)
	if n, err = g.Conn.Read(p); n < 0 || n > len(p) {
		return 0, refuse("stream aspect %s read %d bytes into a buffer of %d", g.name, n, len(p))
	}
	return n, err
}

func (g *guarded) Write(p []byte) (_ int, err error) {
	defer g.rescue(&err)
	return g.Conn.Write(p)
}

func (g *guarded) Close() (err error) {
	defer g.rescue(&err)
	return g.Conn.Close()
}
