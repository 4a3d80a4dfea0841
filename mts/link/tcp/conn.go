package tcp

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts/link/wire"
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
	closed  chan struct{}
	closing sync.Once

	outgoing
}

func newConn(p *peer, socket net.Conn, run uint64, preferred bool) *conn {
	c := &conn{peer: p, socket: socket, run: run, preferred: preferred, opened: time.Now(), closed: make(chan struct{})}
	c.ready = make(chan struct{}, 1)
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
		c.heartbeat(beats%resetBeats == 0)
	}
}

// Read notes signs of life, which on a slow network come before a whole record.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.socket.Read(p)
	if n > 0 && !c.heard.Load() {
		c.heard.Store(true)
	}
	return n, err
}

func (c *conn) read() error {
	link := c.peer.link
	decoder := wire.NewDecoder(c.peer.node, link.env.Types, link.in)
	r := bufio.NewReaderSize(c, wire.PrefixSize+wire.MaxRecord)
	for {
		prefix, err := r.Peek(wire.PrefixSize)
		if err != nil {
			return err
		}
		size := binary.BigEndian.Uint32(prefix)
		if size > wire.MaxRecord {
			return fmt.Errorf("a record of %d bytes is over the limit of %d", size, wire.MaxRecord)
		}
		record, err := r.Peek(wire.PrefixSize + int(size))
		if err != nil {
			return err
		}
		if err := decoder.Decode(record[wire.PrefixSize:]); err != nil {
			return err
		}
		_, _ = r.Discard(len(record))
	}
}
