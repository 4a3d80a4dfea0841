package stream

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A connection is checked every beat, and counts beats and not time, so that a
// process that was suspended does not blame its peers.
const (
	deadBeats  = 6  // without a byte in, or with a write stuck
	resetBeats = 60 // between resets of the name tables, and checks for expired certificates
	// farewell is the part of a beat that a closing link may spend on its last bytes.
	farewell = 4
)

// conn is one connection: a reader, a writer, and a watch over both.
type conn struct {
	session
	peer      *peer
	preferred bool // it was dialled by the lower name
	opened    time.Time

	heard   atomic.Bool
	writes  atomic.Uint64 // odd during a write
	slow    atomic.Int64  // the reader's time in slow turns, in this beat
	closed  chan struct{}
	closing sync.Once

	outgoing
}

func newConn(p *peer, s session) *conn {
	c := &conn{session: s, peer: p, preferred: s.dialled == (p.link.env.Node < p.node), opened: time.Now(), closed: make(chan struct{})}
	c.ready, c.tryWrite, c.encoder.BatchSize = make(chan struct{}, 1), s.immediate, p.link.cfg.Frame
	return c
}

func (c *conn) serve() {
	var group sync.WaitGroup
	group.Go(func() { c.close(c.read()) })
	group.Go(func() { c.close(c.write()) })
	c.close(c.watch())
	c.release()
	group.Wait()
}

func (c *conn) close(cause error) {
	c.closing.Do(func() {
		if errors.Is(cause, io.EOF) {
			cause = errors.New("the peer closed the connection")
		}
		if cause != nil {
			c.peer.failed(cause)
		}
		close(c.closed)
		_ = c.socket.Close()
		c.peer.lost(c, c.discard())
	})
}

func (c *conn) watch() error {
	cfg := &c.peer.link.cfg
	ticker := time.NewTicker(cfg.Beat)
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
			case <-time.After(cfg.patience(1) / farewell):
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
		if beats%resetBeats == 0 && !c.recheck() {
			return nil
		}
		lastWrites = writes
		c.slow.Store(0)
		c.heartbeat(beats%resetBeats == 0)
	}
}
