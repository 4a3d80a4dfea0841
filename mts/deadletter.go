package mts

import (
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/ring"
)

// The dead-letter list drops its oldest beyond these.
const (
	maxDeadLetters = 10_000
	maxDeadBytes   = 16 << 20
)

// DeadLetter is a message of this node's senders that was not handled.
type DeadLetter struct {
	ID       uint64
	Time     time.Time
	From, To string
	Type     string
	Err      error
	// Payload has no type if the message was too large to keep.
	Payload    codec.Payload
	Attributes map[string]string
	Encrypted  bool

	size int
}

type deadLetters struct {
	mu      sync.Mutex
	letters ring.Ring[DeadLetter]
	bytes   int
	count   uint64
}

func (d *deadLetters) add(now time.Time, e *Envelope, err error) {
	letter := DeadLetter{Time: now, From: e.Channel.From, To: e.Channel.To, Type: e.Payload.Type(), Err: err, Encrypted: e.Header().Encrypted}
	if e.Size() <= maxDeadBytes/2 {
		letter.Payload, letter.Attributes, letter.size = *e.payload(), e.Header().Attributes, e.Size()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count++
	letter.ID = d.count
	d.push(letter)
	for d.letters.Len() > maxDeadLetters || d.bytes > maxDeadBytes {
		d.bytes -= d.letters.Pop().size
	}
}

func (d *deadLetters) push(letter DeadLetter) {
	d.letters.Push(letter)
	d.bytes += letter.size
}

// DeadLetters returns the newest dead letters, oldest first: up to 10,000 and 16 MiB.
func (t *Transport) DeadLetters() []DeadLetter {
	d := &t.dead
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make([]DeadLetter, d.letters.Len())
	for i := range all {
		all[i] = *d.letters.At(i)
	}
	return all
}

// DropDeadLetters removes the dead letters with these ids, which are in order.
func (t *Transport) DropDeadLetters(ids []uint64) {
	d := &t.dead
	d.mu.Lock()
	defer d.mu.Unlock()
	d.bytes = 0
	for range d.letters.Len() {
		letter := d.letters.Pop()
		if _, drop := slices.BinarySearch(ids, letter.ID); !drop {
			d.push(letter)
		}
	}
}

// LastDeadLetter returns how many there have been, and the newest that is listed, if any is.
func (t *Transport) LastDeadLetter() (count uint64, last DeadLetter) {
	d := &t.dead
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.letters.Len() > 0 {
		last = *d.letters.At(d.letters.Len() - 1)
	}
	return d.count, last
}

// Bury adds a dead letter for a message that is in no channel.
func (t *Transport) Bury(from, to string, p codec.Payload, h *Header, err error) {
	e := &Envelope{Channel: &Channel{From: from, To: to}, Payload: codec.Seal(p), size: int32(overhead + p.Size() + h.size())}
	e.setHeader(h)
	t.dead.add(t.cfg.Clock.Now(), e, err)
}
