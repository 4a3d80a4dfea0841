package observe

import (
	"sync"
	"sync/atomic"
)

// spoolSize is how many records may wait to be written.
const spoolSize = 4096

// spool takes records from the stations, and writes them on its own goroutine.
type spool[T any] struct {
	waiting          chan T
	done             chan struct{}
	writing          sync.WaitGroup
	written, dropped atomic.Uint64
}

type spoolReport struct {
	Written uint64 `json:"written"`
	// Dropped came faster than they could be written, or could not be.
	Dropped uint64 `json:"dropped"`
}

// newSpool returns one that passes its records to write, which reports whether it could.
func newSpool[T any](write func(batch []T) bool) *spool[T] {
	s := &spool[T]{waiting: make(chan T, spoolSize), done: make(chan struct{})}
	pass := func(batch ...T) {
		for range len(s.waiting) {
			batch = append(batch, <-s.waiting)
		}
		if len(batch) == 0 || write(batch) {
			s.written.Add(uint64(len(batch)))
		} else {
			s.dropped.Add(uint64(len(batch)))
		}
	}
	s.writing.Go(func() {
		for {
			select {
			case record := <-s.waiting:
				pass(record)
			case <-s.done:
				pass()
				return
			}
		}
	})
	return s
}

// add calls record only if there seems to be room, so that a flood costs little.
func (s *spool[T]) add(record func() T) {
	if len(s.waiting) < spoolSize {
		select {
		case s.waiting <- record():
			return
		default:
		}
	}
	s.dropped.Add(1)
}

func (s *spool[T]) report() any { return spoolReport{s.written.Load(), s.dropped.Load()} }

// close writes what waits.
func (s *spool[T]) close() {
	close(s.done)
	s.writing.Wait()
}
