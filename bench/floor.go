package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/bench/benchpb"
)

// floorSystem is the work with no framework: batched protobuf over one TCP
// connection, or a Go channel. One goroutine sends and one receives.
type floorSystem struct {
	assignment
	tally *tally
	conn  *floorConn
}

type floorConn struct {
	*bufio.ReadWriter
	scratch []byte
}

func newFloorConn(c net.Conn) *floorConn {
	return &floorConn{ReadWriter: bufio.NewReadWriter(bufio.NewReaderSize(c, 64<<10), bufio.NewWriterSize(c, 64<<10))}
}

func (c *floorConn) write(receiver int, f Flat) {
	c.scratch = must(proto.MarshalOptions{}.MarshalAppend(append(c.scratch[:0], 0, 0, 0, 0), f.item()))
	binary.BigEndian.PutUint32(c.scratch, uint32(receiver<<16|(len(c.scratch)-4)))
	must(c.Write(c.scratch))
}

func (c *floorConn) read() (receiver int, f Flat, ok bool) {
	head, err := c.Peek(4)
	if errors.Is(err, io.EOF) {
		return 0, f, false
	}
	check(err)
	word, item := int(binary.BigEndian.Uint32(head)), new(benchpb.Item)
	check(proto.Unmarshal(must(c.Peek(4 + word&0xffff))[4:], item))
	must(c.Discard(4 + word&0xffff))
	f, ok = asFlat(item)
	return word >> 16, f, ok
}

func (s *floorSystem) serve(t *tally) string {
	if s.tally = t; !s.Trial.Remote {
		return ""
	}
	listener := must(new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0"))
	go func() {
		c := newFloorConn(must(listener.Accept()))
		for receiver, f, ok := c.read(); ok; receiver, f, ok = c.read() {
			if s.Trial.Work == "stream" {
				t.count(receiver, f)
			} else {
				c.write(0, f)
				check(c.Flush())
			}
		}
	}()
	return listener.Addr().String()
}

func (s *floorSystem) connect(address string) {
	s.conn = newFloorConn(must(new(net.Dialer).DialContext(context.Background(), "tcp", address)))
}

func (s *floorSystem) stream(plans []*plan) {
	send := s.conn.write
	if s.conn == nil {
		messages := make(chan any, 1024)
		defer close(messages)
		go func() {
			for msg := range messages {
				f, _ := asFlat(msg)
				s.tally.count(0, f)
			}
		}()
		send = func(_ int, f Flat) { messages <- f.message(s.Trial.Plain) }
	}
	for more := true; more; {
		for _, p := range plans {
			more = p.next(send)
		}
	}
	if s.conn != nil {
		check(s.conn.Flush())
	}
}

func (s *floorSystem) trips(v *volley) {
	trip := func(f Flat) Flat {
		s.conn.write(0, f)
		check(s.conn.Flush())
		_, f, _ = s.conn.read()
		return f
	}
	if s.conn == nil {
		there, back := make(chan Flat), make(chan Flat)
		defer close(there)
		go func() {
			for f := range there {
				back <- f
			}
		}()
		trip = func(f Flat) Flat { there <- f; return <-back }
	}
	for f, more := v.next(Flat{}); more; f, more = v.next(trip(f)) {
	}
}
