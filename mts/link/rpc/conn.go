package rpc

import (
	"context"
	"net"
	"sync"
	"time"
)

// conn is one end of a session.
type conn struct {
	in, out pipe
	local   address
	remote  Caller

	ctx     context.Context // ends with the session
	end     context.CancelCauseFunc
	closed  chan struct{}
	closing sync.Once
}

func (e *endpoint) newConn(remote Caller) *conn {
	c := &conn{local: address(e.cfg.Address), remote: remote, closed: make(chan struct{})}
	c.ctx, c.end = context.WithCancelCause(e.ctx)
	return c
}

// wait returns when the session is over, which is soon after Close at the latest.
func (c *conn) wait() {
	select {
	case <-c.ctx.Done():
	case <-c.closed:
		select {
		case <-c.ctx.Done():
		case <-time.After(linger):
			c.end(net.ErrClosed)
		}
	}
	c.in.close(context.Cause(c.ctx))
	c.out.close(context.Cause(c.ctx))
}

func (c *conn) Read(b []byte) (int, error) {
	select {
	case <-c.closed:
		return 0, net.ErrClosed
	default:
		return c.in.read(b)
	}
}

func (c *conn) Write(b []byte) (int, error) { return c.out.write(b) }

// TryWrite takes all of b or nothing, without waiting. With it, package stream lets
// acknowledgements ride on a conversation, which saves one exchange in three.
func (c *conn) TryWrite(b []byte) int { return c.out.tryWrite(b) }

// Close does not wait, but what was written still goes out.
func (c *conn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	c.in.close(net.ErrClosed)
	c.out.close(net.ErrClosed)
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return c.local }
func (c *conn) RemoteAddr() net.Addr { return address(c.remote.Address) }

// Vouch is called by package stream, once the dialler has said who it is.
func (c *conn) Vouch(names ...string) error {
	if c.remote.Vouch == nil {
		return nil
	}
	return c.remote.Vouch(names...)
}

func (c *conn) SetDeadline(t time.Time) error {
	c.in.setDeadline(t)
	c.out.setDeadline(t)
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.in.setDeadline(t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.out.setDeadline(t)
	return nil
}

type address string

func (address) Network() string  { return "rpc" }
func (a address) String() string { return string(a) }
