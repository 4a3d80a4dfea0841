package database

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

var (
	errStale   = errors.New("data has waited too long for the database or the receiver")
	errGap     = errors.New("a row has expired or was deleted")
	errMoved   = errors.New("the peer has a new address")
	errOverrun = errors.New("the peer has sent more than it may")
)

type connKey struct {
	peer mailbox
	id   uint64
}

// conn is one end of a connection. The exchange takes segments from it and gives it others.
type conn struct {
	connKey
	self mailbox
	wake func()

	mu      sync.Mutex
	changed sync.Cond
	ended   error // why nothing more will arrive or be written
	closed  bool

	out         []byte
	outSince    time.Time
	flags       byte // of the next segment
	sent, acked uint64

	in                  []segment
	taken               int // of the first one's data
	arrived, read, told uint64

	readBy, writeBy time.Time
}

func newConn(self mailbox, key connKey, flags byte, wake func()) *conn {
	c := &conn{connKey: key, self: self, flags: flags, wake: wake}
	c.changed.L = &c.mu
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.await(&c.readBy, func() bool { return len(c.in) > 0 }); err != nil {
		return 0, err
	}
	s := &c.in[0]
	if time.Now().After(s.expires) {
		c.in = nil
		c.end(errStale)
		return 0, errStale
	}
	n := copy(p, s.data[c.taken:])
	if c.taken += n; c.taken == len(s.data) {
		c.read += s.weight()
		c.in[0], c.in, c.taken = segment{}, c.in[1:], 0
		if c.owesRoom() {
			c.wake()
		}
	}
	return n, nil
}

// Write returns once the bytes are waiting to be stored.
func (c *conn) Write(p []byte) (written int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for written < len(p) {
		if err := c.await(&c.writeBy, func() bool { return c.ended == nil && len(c.out) < maxData }); err != nil {
			return written, err
		}
		if len(c.out) == 0 {
			c.outSince = time.Now()
		}
		n := min(len(p)-written, maxData-len(c.out))
		c.out = append(c.out, p[written:written+n]...)
		written += n
		c.wake()
	}
	return written, nil
}

// await is called with the lock.
func (c *conn) await(deadline *time.Time, ready func() bool) error {
	for {
		switch {
		case c.closed:
			return net.ErrClosed
		case !deadline.IsZero() && time.Until(*deadline) <= 0:
			return os.ErrDeadlineExceeded
		case ready():
			return nil
		case c.ended != nil:
			return c.ended
		case deadline.IsZero():
			c.changed.Wait()
		default:
			timer := time.AfterFunc(time.Until(*deadline), func() { c.change(func() {}) })
			c.changed.Wait()
			timer.Stop()
		}
	}
}

func (c *conn) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.changed.Broadcast()
}

// end is called with the lock.
func (c *conn) end(cause error) {
	if c.ended == nil {
		c.ended = cause
		c.changed.Broadcast()
		c.wake()
	}
}

// Close leaves what was written to be stored.
func (c *conn) Close() error {
	c.change(func() {
		c.closed, c.in = true, nil
		c.end(net.ErrClosed)
	})
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	c.change(func() { c.readBy, c.writeBy = t, t })
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.change(func() { c.readBy = t })
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.change(func() { c.writeBy = t })
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return c.self }
func (c *conn) RemoteAddr() net.Addr { return c.peer }
