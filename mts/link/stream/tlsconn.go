package stream

import (
	"bufio"
	"crypto/tls"
	"sync"
)

// readAhead is how much is asked of the network at once, below TLS.
const readAhead = 128 << 10

// tlsConn makes one system call of what package tls would write or read in records of
// 16 KiB, and can write without waiting.
type tlsConn struct {
	*tls.Conn
	below *gatherer
}

// gatherer is the socket as package tls sees it. It passes everything straight on
// until the other side has proved itself, so that strangers cost no buffers.
type gatherer struct {
	*socket
	ahead *bufio.Reader // nil until then

	mu      sync.Mutex // the reader writes too: alerts, and changes of key
	pending []byte
}

func (g *gatherer) begin() { g.ahead = bufio.NewReaderSize(g.socket, readAhead) }

func (g *gatherer) Read(p []byte) (int, error) {
	if g.ahead == nil {
		return g.socket.Read(p)
	}
	return g.ahead.Read(p)
}

func (g *gatherer) Write(p []byte) (int, error) {
	if g.ahead == nil {
		return g.socket.Write(p)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pending = append(g.pending, p...)
	return len(p), nil
}

func (c *tlsConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	g := c.below
	if err != nil || g.ahead == nil {
		return n, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	_, err = g.socket.Write(g.pending)
	if g.pending = g.pending[:0]; len(p) == len(emptyRecord) && cap(g.pending) > keepBuffer {
		g.pending = nil // the connection is idle
	}
	return n, err
}

// tryWrite takes all of p. What the socket has no room for goes with the next write.
func (c *tlsConn) tryWrite(p []byte) (taken int, sent bool) {
	if _, err := c.Conn.Write(p); err != nil {
		return len(p), false
	}
	g := c.below
	g.mu.Lock()
	defer g.mu.Unlock()
	n, sent := g.tryWrite(g.pending)
	g.pending = g.pending[:copy(g.pending, g.pending[n:])]
	return len(p), sent
}

// Close sends no alert, which might have to wait. Records show for themselves
// whether they are whole.
func (c *tlsConn) Close() error { return c.below.Close() }
