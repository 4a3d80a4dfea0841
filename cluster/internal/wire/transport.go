package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// Transport is memberlist's view of a Port.
type Transport struct {
	ctx      context.Context
	port     *Port
	replaced func(id string)
	packets  chan *memberlist.Packet
	streams  chan net.Conn

	mu    sync.Mutex
	pings [64]uint32 // the latest sequence numbers sent, as a ring
	sent  uint
}

var _ memberlist.NodeAwareTransport = (*Transport)(nil)

// NewTransport returns a transport that works until ctx ends. It calls replaced
// when another run answers at the address that memberlist has for id.
func NewTransport(ctx context.Context, port *Port, replaced func(id string)) *Transport {
	return &Transport{
		ctx:      ctx,
		port:     port,
		replaced: replaced,
		packets:  make(chan *memberlist.Packet),
		streams:  make(chan net.Conn),
	}
}

// HandlePacket gives memberlist a packet, unless it is malformed.
func (t *Transport) HandlePacket(payload []byte, from net.Addr) {
	if !inspectPacket(payload, nil) {
		return
	}
	select {
	case t.packets <- &memberlist.Packet{Buf: payload, From: from, Timestamp: time.Now()}:
	case <-t.ctx.Done():
	}
}

// HandleStream gives memberlist a stream, and returns once it has finished.
func (t *Transport) HandleStream(s *Stream) {
	finished := make(chan struct{})
	select {
	case t.streams <- &framedConn{Stream: s, finish: sync.OnceFunc(func() { close(finished) })}:
		<-finished
	case <-t.ctx.Done():
	}
}

// FinalAdvertiseAddr returns the port's advertised address.
func (t *Transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.port.Addr.Addr().AsSlice(), int(t.port.Addr.Port()), nil
}

// PacketCh yields the packets from HandlePacket.
func (t *Transport) PacketCh() <-chan *memberlist.Packet { return t.packets }

// StreamCh yields the streams from HandleStream.
func (t *Transport) StreamCh() <-chan net.Conn { return t.streams }

// WriteTo sends a packet. One that the network refuses counts as lost, so that
// the probe that sent it fails in the ordinary way.
func (t *Transport) WriteTo(b []byte, addr string) (time.Time, error) {
	inspectPacket(b, func(seq uint32) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pings[t.sent%uint(len(t.pings))] = seq
		t.sent++
	})
	if to, err := netip.ParseAddrPort(addr); err == nil && t.ctx.Err() == nil {
		_ = t.port.SendPacket(to, ForMemberlist, b)
	}
	return time.Now(), t.ctx.Err()
}

// WriteToAddress is WriteTo.
func (t *Transport) WriteToAddress(b []byte, to memberlist.Address) (time.Time, error) {
	return t.WriteTo(b, to.Addr)
}

// DialTimeout opens a stream to whichever run is at addr.
func (t *Transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	return t.DialAddressTimeout(memberlist.Address{Addr: addr}, timeout)
}

// DialAddressTimeout opens a stream, which lasts no longer than the time-out.
func (t *Transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	addr, err := netip.ParseAddrPort(to.Addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(t.ctx, timeout)
	s, err := t.port.Dial(ctx, addr, ForMemberlist)
	if err != nil {
		cancel()
		return nil, err
	}
	conn := &framedConn{Stream: s, finish: func() {
		// memberlist answers first, merges next and closes last. Waiting for
		// that means that the peer knows of us when a join returns.
		_, _ = s.Receive()
		cancel()
	}}
	if to.Name != "" && to.Name != s.Peer {
		_ = s.Close()
		cancel()
		t.replaced(to.Name)
		return nil, fmt.Errorf("%s answers in place of %s", s.Peer, to.Name)
	}
	return conn, nil
}

// Shutdown must follow the end of the transport's context. memberlist does not
// interrupt its probes when it stops, and their goroutines would linger for
// seconds; so this acknowledges every ping that may still be open.
func (t *Transport) Shutdown() error {
	from := net.UDPAddrFromAddrPort(t.port.Addr)
	acknowledge := func(seq uint32) {
		t.packets <- &memberlist.Packet{Buf: ackPacket(seq), From: from, Timestamp: time.Now()}
	}
	acknowledge(0) // once this is taken, no earlier packet can cause another ping
	t.mu.Lock()
	pings, sent := t.pings, t.sent
	t.mu.Unlock()
	for _, seq := range pings[:min(sent, uint(len(pings)))] {
		acknowledge(seq)
	}
	return nil
}

var errMalformed = errors.New("malformed memberlist message")

// framedConn turns each of memberlist's writes, which is one whole message,
// into a frame, and lets it read only frames that pass inspection.
type framedConn struct {
	*Stream
	unread []byte
	finish func()
}

func (c *framedConn) Read(b []byte) (int, error) {
	if len(c.unread) == 0 {
		frame, err := c.Receive()
		if err != nil {
			return 0, err
		}
		if !inspectFrame(frame) {
			return 0, errMalformed
		}
		c.unread = frame
	}
	n := copy(b, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *framedConn) Write(b []byte) (int, error) {
	if err := c.Send(b); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (c *framedConn) Close() error {
	c.finish()
	return c.Stream.Close()
}
