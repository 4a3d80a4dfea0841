package stream

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/internal/wire"
)

const (
	// maxBuffered is where a connection that does not drain starts to lose
	// frames. Their channels send them again.
	maxBuffered = 12 << 20
	// maxBulk bounds the frames that wait behind large messages, likewise.
	maxBulk = 1 << 16
	// maxWrite keeps a slow network from looking like a stuck one.
	maxWrite = 256 << 10
	// The largest buffers that a busy connection and an idle one hold on to.
	maxSpare, keepBuffer = 4 << 20, 64 << 10
	// pieceSize is where the records that wait go on in another buffer. One that
	// grew to hold them all would be copied again and again.
	pieceSize = 192 << 10
	// chunkSize is for the pieces of large messages, where no size of frame is set.
	chunkSize = 128 << 10
)

var pieces = sync.Pool{New: func() any { return new(make([]byte, 0, maxWrite)) }}

// outgoing is what waits for a connection's writer. Senders encode straight
// into its buffer, and the writer takes all that has gathered during its last
// write: so a batch is as large as the load makes it, and no timer is involved.
type outgoing struct {
	ready   chan struct{}
	invited atomic.Bool // to write directly

	mu      sync.Mutex
	encoder wire.Encoder
	filled  [][]byte // the records ahead of the encoder's
	bytes   int      // of those
	// bulk has the frames with large messages, which go in chunks between the
	// others, and the later frames of their channels, which must not overtake.
	bulk     ring.Ring[*mts.Frame]
	inBulk   map[*mts.Channel]int
	awake    bool // the writer will look again before it waits
	used     bool // since the last heartbeat but one
	recent   bool // since the last heartbeat
	finished bool
	direct
}

func (o *outgoing) buffered() int { return o.bytes + o.encoder.Len() }

func (o *outgoing) forward(f *mts.Frame) {
	o.mu.Lock()
	o.recent = true
	switch {
	case o.finished || o.buffered() > maxBuffered || o.bulk.Len() > maxBulk:
	case len(o.inBulk) > 0 && o.inBulk[f.Channel] > 0:
		o.addBulk(*f)
	default:
		if n := o.encoder.Frame(f); n < len(f.Envelopes) {
			rest := *f
			rest.First, rest.Envelopes = f.First+uint64(n), f.Envelopes[n:]
			o.addBulk(rest)
		} else if o.writeDirectly() {
			o.mu.Unlock()
			return
		}
	}
	o.unlockAndWake()
}

func (o *outgoing) addBulk(f mts.Frame) {
	if o.inBulk == nil {
		o.inBulk = map[*mts.Channel]int{}
	}
	for first := true; first || len(f.Envelopes) > 0; first = false {
		part, n := f, min(len(f.Envelopes), wire.MaxMessages)
		part.Envelopes = slices.Clone(f.Envelopes[:n])
		o.bulk.Push(&part)
		o.inBulk[f.Channel]++
		f.Envelopes, f.First = f.Envelopes[n:], f.First+uint64(n)
	}
}

func (o *outgoing) acknowledge(a mts.Ack) {
	o.mu.Lock()
	if !o.finished && o.buffered() <= 2*maxBuffered {
		if o.encoder.Ack(a); o.mayRide(a) {
			o.mu.Unlock()
			return
		}
	}
	o.unlockAndWake()
}

func (o *outgoing) heartbeat(resetTables bool) {
	o.mu.Lock()
	if resetTables {
		o.encoder.Reset()
	}
	o.encoder.Heartbeat()
	o.used, o.recent = o.recent, false
	o.unlockAndWake()
}

// finish makes the writer end when it has written what is buffered.
func (o *outgoing) finish() {
	o.mu.Lock()
	o.finished = true
	o.unlockAndWake()
}

// discard frees what a closed connection holds, and reports whether it carried
// frames lately, in which case its successor is wanted at once.
func (o *outgoing) discard() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished, o.encoder, o.filled, o.bulk = true, wire.Encoder{}, nil, ring.Ring[*mts.Frame]{}
	return o.used || o.recent
}

func (o *outgoing) unlockAndWake() {
	if o.encoder.Len() >= pieceSize {
		piece, _ := pieces.Get().(*[]byte)
		o.bytes += o.encoder.Len()
		o.filled = append(o.filled, o.encoder.Take(*piece))
	}
	awake := o.awake
	o.awake = true
	o.mu.Unlock()
	if !awake {
		o.ready <- struct{}{}
	}
}

// largeFrame is the one that the writer is part-way through.
type largeFrame struct {
	frame  *mts.Frame
	batch  []byte
	offset int
}

func (c *conn) write() error {
	var buf []byte
	var large largeFrame
	var bulk wire.Bulk
	for {
		select {
		case <-c.ready:
		case <-c.closed:
			return nil
		}
		for {
			filled, last, finished := c.take(buf, &large)
			if err := c.writePieces(filled); err != nil {
				return err
			}
			if buf = last; finished {
				return c.writeAll(buf)
			}
			if large.frame != nil {
				if large.batch == nil {
					large.batch = bulk.Whole(large.frame)
				}
				buf, large.offset = wire.AppendChunk(buf, large.batch, large.offset, cmp.Or(c.peer.link.cfg.Frame, chunkSize))
			} else {
				buf = bulk.Idle(buf)
			}
			if len(filled)+len(buf) == 0 {
				break
			}
			if err := c.writeAll(buf); err != nil {
				return err
			}
		}
	}
}

// take returns the records that wait, and moves large on to the next large frame.
func (o *outgoing) take(spare []byte, large *largeFrame) (filled [][]byte, last []byte, finished bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if large.frame != nil && large.offset == len(large.batch) {
		if o.inBulk[large.frame.Channel]--; o.inBulk[large.frame.Channel] == 0 {
			delete(o.inBulk, large.frame.Channel)
		}
		*large = largeFrame{}
	}
	if large.frame == nil && o.bulk.Len() > 0 {
		large.frame = o.bulk.Pop()
	}
	if cap(spare) > maxSpare || cap(spare) > keepBuffer && !o.used && !o.recent {
		spare = nil
	}
	if filled, last = o.filled, o.encoder.Take(spare); len(o.rest) > 0 {
		filled = slices.Insert(filled, 0, o.rest)
	}
	o.filled, o.bytes, o.rest = nil, 0, nil
	o.awake = len(filled)+len(last) > 0 || large.frame != nil || o.finished
	return filled, last, o.finished
}

func (c *conn) writePieces(filled [][]byte) error {
	for i, piece := range filled {
		if err := c.writeAll(piece); err != nil {
			return err
		}
		if filled[i] = nil; cap(piece) >= pieceSize && cap(piece) <= maxSpare {
			pieces.Put(&piece)
		}
	}
	return nil
}

func (c *conn) writeAll(buf []byte) error {
	for part := range slices.Chunk(buf, maxWrite) {
		c.writes.Add(1)
		_, err := c.top.Write(part)
		c.writes.Add(1)
		if err != nil {
			return err
		}
	}
	return nil
}
