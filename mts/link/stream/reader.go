package stream

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/linking"
	"github.com/rove-agents/rove/mts/link/internal/wire"
)

// On a quiet node, waking a thread for the receiver would double the time of a
// round trip. So after a small record the reading goroutine runs the receiver's
// turn itself. If that lasts, another goroutine takes over the reading, and a
// connection whose receivers have used up slowBudget stops this until the next beat.
const (
	reliefTime = 2 * time.Millisecond // between two looks at a turn
	slowTurn   = 200 * time.Microsecond
	slowBudget = 2 * time.Millisecond
)

// reader is a connection's reading, which goroutines hand on to each other.
type reader struct {
	*conn
	records *bufio.Reader
	decoder *wire.Decoder
	ended   chan error

	turns   atomic.Uint64 // odd while the goroutine that reads is in a turn
	watched atomic.Bool
}

func (c *conn) read() error {
	link := c.peer.link
	r := &reader{
		conn: c, records: bufio.NewReaderSize(c, wire.PrefixSize+wire.MaxRecord),
		decoder: wire.NewDecoder(c.peer.node, linking.Types(link.env.Joint), link.in), ended: make(chan error, 1),
	}
	go r.run()
	return <-r.ended
}

// Read notes signs of life, which on a slow network come before a whole record.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.top.Read(p)
	if n > 0 && !c.heard.Load() {
		c.heard.Store(true)
	}
	return n, err
}

// run reads until the connection ends, or another goroutine has taken over.
func (r *reader) run() {
	pool := linking.Pool(r.peer.link.env.Joint)
	for {
		record, err := r.next()
		if err != nil {
			r.ended <- err
			return
		}
		small := len(record) <= smallRecord && r.socket.raw != nil
		if small && !r.invited.Load() {
			r.invited.Store(true)
		}
		help := small && pool != nil && r.records.Buffered() == 0 && r.slow.Load() < int64(slowBudget) && pool.Expect()
		if err = r.decoder.Decode(record); err != nil {
			r.ended <- err
			if help {
				pool.Help()
			}
			return
		}
		if help && !r.takeTurn() {
			return
		}
	}
}

// next returns a batch, which is valid until the next call.
func (r *reader) next() ([]byte, error) {
	prefix, err := r.records.Peek(wire.PrefixSize)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix)
	if size > wire.MaxRecord {
		return nil, fmt.Errorf("a record of %d bytes is over the limit of %d", size, wire.MaxRecord)
	}
	record, err := r.records.Peek(wire.PrefixSize + int(size))
	if err != nil {
		return nil, err
	}
	_, _ = r.records.Discard(len(record))
	return record[wire.PrefixSize:], nil
}

// takeTurn reports whether this goroutine is still the one that reads.
func (r *reader) takeTurn() bool {
	turn, began := r.turns.Add(1), time.Now()
	if !r.watched.Swap(true) {
		r.lookLater(0)
	}
	linking.Pool(r.peer.link.env.Joint).Help()
	if took := time.Since(began); took > slowTurn {
		r.slow.Add(int64(took))
	}
	return r.turns.CompareAndSwap(turn, turn+1)
}

// lookLater goes on looking for as long as there are turns.
func (r *reader) lookLater(last uint64) {
	time.AfterFunc(reliefTime, func() {
		turn := r.turns.Load()
		if turn != last {
			r.lookLater(turn)
			return
		}
		r.watched.Store(false)
		if turn%2 == 1 && r.turns.CompareAndSwap(turn, turn+1) {
			r.slow.Add(int64(slowBudget))
			r.run()
		} else if r.turns.Load() != turn && !r.watched.Swap(true) {
			r.lookLater(0) // a turn began just now, and found itself watched
		}
	})
}
