package wire

import (
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/mts"
)

// The first copy of a multicast on a connection has the payload and gives it a
// number; the others have only that. Both sides remember the newest payloads by
// the same rule, and forget them all when the connection has had none for a while.
// Chunked batches, which others overtake, have a table of their own.
const (
	// remembered is exceeded by less than the oldest payload. It is twice a
	// channel's default window, since copies go out a window at a time.
	remembered = 4 << 20
	shareSize  = 64 // what an entry counts for, beyond its payload
	forgetTime = 2 * time.Second
)

// The values of a batch's field "forget".
const forgetPlain, forgetChunked = 1, 2

// window is the newest payloads, numbered from first+1.
type window[T any] struct {
	entries ring.Ring[sized[T]]
	first   uint64
	bytes   int
}

type sized[T any] struct {
	value T
	size  int
}

func (w *window[T]) next() uint64 { return w.first + uint64(w.entries.Len()) + 1 }

func (w *window[T]) add(value T, size int, dropped func(T)) {
	w.entries.Push(sized[T]{value, size + shareSize})
	for w.bytes += size + shareSize; w.bytes-w.entries.At(0).size >= remembered; w.first++ {
		oldest := w.entries.Pop()
		w.bytes -= oldest.size
		dropped(oldest.value)
	}
}

// written is what an encoder knows its reader to remember.
type written struct {
	window[*mts.Share]
	known map[*mts.Share]reference
	used  bool
	since time.Time // when it was last found to be in use
}

type reference struct {
	number uint64
	t      *codec.Type
}

func (w *written) define(share *mts.Share, t *codec.Type, size int) uint64 {
	if w.known == nil {
		w.known = map[*mts.Share]reference{}
	}
	number := w.next()
	w.known[share] = reference{number, t}
	w.add(share, size, func(old *mts.Share) { delete(w.known, old) })
	return number
}

// forget reports whether the table has been idle, and has now been emptied.
func (w *written) forget() bool {
	if w.used {
		w.used, w.since = false, time.Now()
	}
	if w.known == nil || time.Since(w.since) < forgetTime {
		return false
	}
	*w = written{}
	return true
}

// resolve gives a message the payload that it refers to, or remembers its own.
func (d *Decoder) resolve(m *message, number uint64) error {
	switch w := d.shares; {
	case number == w.next():
		m.shared = new(codec.Prepared(m.t, slices.Clone(m.payload)))
		w.add(m.shared, len(m.payload), func(*codec.Payload) {})
	case number > w.first && number < w.next():
		m.shared, m.again = w.entries.At(int(number-w.first-1)).value, true
	default:
		return fmt.Errorf("shared payload %d is not known", number)
	}
	return nil
}
