package stream

import (
	"net"
	"sync"
	"sync/atomic"
)

type traffic struct{ written, read atomic.Uint64 }

// socket is the lowest layer of a connection, below TLS and the stream aspects.
type socket struct {
	net.Conn
	traffic *traffic
	raw     func([]byte) int // a write that never waits, if there is one
	closing sync.Once
}

func newSocket(c net.Conn) *socket {
	s := &socket{Conn: c, traffic: new(traffic), raw: writerThatNeverWaits(c)}
	if own, ok := c.(interface{ TryWrite([]byte) int }); ok {
		s.raw = own.TryWrite
	}
	return s
}

// countIn adds the bytes so far, and all later ones, to t.
func (s *socket) countIn(t *traffic) {
	t.written.Add(s.traffic.written.Load())
	t.read.Add(s.traffic.read.Load())
	s.traffic = t
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.traffic.read.Add(uint64(max(n, 0)))
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	s.traffic.written.Add(uint64(max(n, 0)))
	return n, err
}

func (s *socket) Close() (err error) {
	s.closing.Do(func() { err = s.Conn.Close() })
	return err
}

func (s *socket) tryWrite(p []byte) (taken int, sent bool) {
	n := s.raw(p)
	s.traffic.written.Add(uint64(n))
	return n, n == len(p)
}
