// Package ring is a first-in, first-out queue that gives its memory back.
package ring

// keep is the largest buffer that an empty ring holds on to.
const keep = 64

// Ring is a queue whose zero value is empty.
type Ring[T any] struct {
	items       []T // its length is a power of two
	head, count uint32
}

// Len returns the number of items.
func (r *Ring[T]) Len() int { return int(r.count) }

// At returns the place of the i-th oldest item.
func (r *Ring[T]) At(i int) *T { return &r.items[(int(r.head)+i)&(len(r.items)-1)] }

// Push adds v as the newest item.
func (r *Ring[T]) Push(v T) {
	if r.Len() == len(r.items) {
		r.resize(max(2, 2*len(r.items)))
	}
	*r.At(r.Len()) = v
	r.count++
}

// Pop removes and returns the oldest item. The ring must not be empty.
func (r *Ring[T]) Pop() T {
	var zero T
	place := r.At(0)
	v := *place
	*place = zero
	r.head++
	r.count--
	return v
}

// Shrink frees a large buffer that is mostly unused. It is separate from Pop
// so that a queue which fills and empties all the time keeps its buffer.
func (r *Ring[T]) Shrink() {
	size := len(r.items)
	for size > keep && r.Len() < size/4 {
		size /= 2
	}
	if size < len(r.items) {
		r.resize(size)
	}
}

func (r *Ring[T]) resize(size int) {
	items := make([]T, size)
	for i := range r.Len() {
		items[i] = *r.At(i)
	}
	r.items, r.head = items, 0
}
