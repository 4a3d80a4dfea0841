package stage

import (
	"slices"
	"sync"
	"sync/atomic"
)

// keep is the largest buffer that a drained queue holds on to.
const keep = 4096

// Queue is the typed part of a mailbox. Anyone adds to it; its actor drains it.
type Queue[T any] struct {
	mu    sync.Mutex
	count atomic.Int32
	items []T
	spare []T
}

// Add appends items. The caller then wakes the mailbox.
func (q *Queue[T]) Add(items ...T) {
	q.mu.Lock()
	q.items = append(q.items, items...)
	q.count.Add(int32(len(items)))
	q.mu.Unlock()
}

// PutBack returns the end of a drained batch to the head of the queue.
func (q *Queue[T]) PutBack(items []T) {
	if len(items) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = slices.Concat(items, q.items)
	q.count.Add(int32(len(items)))
}

// Len returns the number of items that wait.
func (q *Queue[T]) Len() int { return int(q.count.Load()) }

// Drain lends everything that waits to use, if there is anything.
func (q *Queue[T]) Drain(use func([]T)) {
	if q.count.Load() == 0 {
		return
	}
	q.mu.Lock()
	batch := q.items
	q.items, q.spare = q.spare, nil
	q.count.Store(0)
	q.mu.Unlock()
	use(batch)
	if cap(batch) <= keep {
		clear(batch)
		q.spare = batch[:0]
	}
}
