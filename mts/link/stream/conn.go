package stream

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A connection is checked every beat, and counts beats and not time, so that a
// process that was suspended does not blame its peers.
const (
	beat       = time.Second
	deadBeats  = 6  // without a byte in, or with a write stuck
	resetBeats = 60 // between resets of the name tables
	// farewell is how long a closing link may spend on its last bytes.
	farewell = 250 * time.Millisecond
)

// conn is one connection: a reader, a writer, and a watch over both.
type conn struct {
	peer      *peer
	socket    net.Conn
	run       uint64
	preferred bool // it was dialled by the lower name
	opened    time.Time

	heard   atomic.Bool
	writes  atomic.Uint64 // odd during a write
	slow    atomic.Int64  // the reader's time in slow turns, in this beat
	closed  chan struct{}
	closing sync.Once

	outgoing
}

func newConn(p *peer, socket net.Conn, run uint64, preferred bool) *conn {
	c := &conn{peer: p, socket: socket, run: run, preferred: preferred, opened: time.Now(), closed: make(chan struct{})}
	c.ready, c.tryWrite = make(chan struct{}, 1), writerThatNeverWaits(socket)
	return c
}

func (c *conn) serve() {
	var group sync.WaitGroup
	group.Go(func() { c.close(c.read()) })
	group.Go(func() { c.close(c.write()) })
	c.close(c.watch())
	group.Wait()
}

func (c *conn) close(cause error) {
	c.closing.Do(func() {
		if cause != nil {
			c.peer.link.env.Logger.Debug("connection ended", "peer", c.peer.node, "error", cause)
		}
		close(c.closed)
		_ = c.socket.Close()
		c.peer.lost(c, c.discard())
	})
}

func (c *conn) watch() error {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	var lastWrites uint64
	for beats, silent, stuck := 1, 0, 0; ; beats++ {
		select {
		case <-c.closed:
			return nil
		case <-c.peer.link.ctx.Done():
			c.finish()
			select {
			case <-c.closed:
			case <-time.After(farewell):
			}
			return nil
		case <-ticker.C:
		}
		writes := c.writes.Load()
		if silent++; c.heard.Swap(false) {
			silent = 0
		}
		if stuck++; writes != lastWrites || writes%2 == 0 {
			stuck = 0
		}
		if silent >= deadBeats || stuck >= deadBeats {
			return errors.New("the peer does not answer")
		}
		lastWrites = writes
		c.slow.Store(0)
		c.heartbeat(beats%resetBeats == 0)
	}
}
