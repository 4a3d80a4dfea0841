package memnet

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn is one end of a stream.
type conn struct {
	host    *Host
	link    pair
	port    uint16
	peer    *conn
	in      pipe
	closed  bool
	reset   bool
	writing bool // a Write is under way, and others must not interleave with it

	readBy, writeBy time.Time
}

func newConn(h *Host, link pair, port uint16) *conn {
	c := &conn{host: h, link: link, port: port, in: pipe{changed: sync.NewCond(&h.net.mu)}}
	h.net.conns[c] = struct{}{}
	return c
}

func (c *conn) Read(b []byte) (int, error) {
	c.host.net.mu.Lock()
	defer c.host.net.mu.Unlock()
	for {
		if err := c.unusable(c.readBy); err != nil {
			return 0, c.fail("read", err)
		}
		n, end := c.in.read(b)
		switch {
		case errors.Is(end, io.EOF):
			return 0, io.EOF
		case end != nil:
			return 0, c.fail("read", end)
		case n > 0 || len(b) == 0:
			return n, nil
		}
		await(c.in.changed, c.readBy, c.in.nextArrival())
	}
}

func (c *conn) Write(b []byte) (written int, err error) {
	n, out := c.host.net, &c.peer.in
	n.mu.Lock()
	defer n.mu.Unlock()
	for c.writing {
		out.changed.Wait()
	}
	c.writing = true
	defer func() {
		c.writing = false
		out.changed.Broadcast()
	}()
	if !c.closed && !n.severed[c.link] && n.chance(n.faults[c.link].Loss*cutsPerLoss) {
		c.cut()
	}
	for {
		if err := c.unusable(c.writeBy); err != nil {
			return written, c.fail("write", err)
		}
		if c.peer.closed && !n.severed[c.link] {
			return written, c.fail("write", syscall.EPIPE)
		}
		if part := min(len(b)-written, window-out.size); part > 0 {
			c.transmit(segment{data: bytes.Clone(b[written : written+part])})
			written += part
		}
		if written == len(b) {
			return written, nil
		}
		await(out.changed, c.writeBy)
	}
}

func (c *conn) transmit(s segment) {
	n := c.host.net
	s.arrives, s.held = time.Now().Add(n.latency(c.link)), n.severed[c.link]
	c.peer.in.push(s)
}

func (c *conn) unusable(deadline time.Time) error {
	switch {
	case c.closed:
		return net.ErrClosed
	case c.reset:
		return syscall.ECONNRESET
	case due(deadline):
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (c *conn) fail(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

// Close lets the peer read what was written, and then io.EOF.
func (c *conn) Close() error {
	c.host.net.mu.Lock()
	defer c.host.net.mu.Unlock()
	if c.closed {
		return c.fail("close", net.ErrClosed)
	}
	c.transmit(segment{end: io.EOF})
	c.shut()
	return nil
}

// shut closes this end without telling the peer.
func (c *conn) shut() {
	c.closed = true
	c.in.discard()
	c.peer.in.changed.Broadcast()
	delete(c.host.net.conns, c)
}

// cut fails both ends.
func (c *conn) cut() {
	for _, end := range []*conn{c, c.peer} {
		end.reset = true
		end.in.discard()
		delete(c.host.net.conns, end)
	}
}

func (c *conn) LocalAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, c.port))
}

func (c *conn) RemoteAddr() net.Addr { return c.peer.LocalAddr() }

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error { return setDeadline(&c.readBy, t, c.in.changed) }

func (c *conn) SetWriteDeadline(t time.Time) error {
	return setDeadline(&c.writeBy, t, c.peer.in.changed)
}

// setDeadline also applies to calls that are already waiting on cond.
func setDeadline(deadline *time.Time, t time.Time, cond *sync.Cond) error {
	cond.L.Lock()
	defer cond.L.Unlock()
	*deadline = t
	cond.Broadcast()
	return nil
}
