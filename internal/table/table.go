// Package table is a map for the protocols. Its order depends only on the calls
// made, so a simulation replays from its seed; it is small while it has few
// entries; and it gives memory back as it empties.
package table

import (
	"iter"
	"slices"
)

// scanLimit is the most entries that are searched without an index.
const scanLimit = 4

// Table is a map whose zero value is empty.
type Table[K comparable, V any] struct {
	entries []entry[K, V]
	index   map[K]int32
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// Len returns the number of entries.
func (t *Table[K, V]) Len() int { return len(t.entries) }

func (t *Table[K, V]) find(key K) (int, bool) {
	if t.index != nil {
		i, ok := t.index[key]
		return int(i), ok
	}
	for i := range t.entries {
		if t.entries[i].key == key {
			return i, true
		}
	}
	return 0, false
}

// Get returns the value under key, or the zero value.
func (t *Table[K, V]) Get(key K) (value V) {
	if i, ok := t.find(key); ok {
		return t.entries[i].value
	}
	return value
}

// Put sets the value under key.
func (t *Table[K, V]) Put(key K, value V) {
	if i, ok := t.find(key); ok {
		t.entries[i].value = value
		return
	}
	t.entries = append(t.entries, entry[K, V]{key, value})
	if t.index != nil {
		t.index[key] = int32(len(t.entries) - 1)
	} else {
		t.reindex()
	}
}

// Delete removes key, if it is there.
func (t *Table[K, V]) Delete(key K) {
	i, ok := t.find(key)
	if !ok {
		return
	}
	last := len(t.entries) - 1
	if t.index != nil {
		t.index[t.entries[last].key] = int32(i)
		delete(t.index, key)
	}
	t.entries[i], t.entries[last] = t.entries[last], entry[K, V]{}
	t.entries = t.entries[:last]
	if cap(t.entries) > 4*scanLimit && last < cap(t.entries)/4 {
		t.entries = slices.Clone(t.entries)
		t.reindex()
	}
}

func (t *Table[K, V]) reindex() {
	t.index = nil
	if len(t.entries) > scanLimit {
		t.index = make(map[K]int32, len(t.entries))
		for i := range t.entries {
			t.index[t.entries[i].key] = int32(i)
		}
	}
}

// All yields the entries, roughly newest first. The loop may delete the entry
// that it is at, and no other.
func (t *Table[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for i := len(t.entries) - 1; i >= 0 && yield(t.entries[i].key, t.entries[i].value); i-- {
		}
	}
}

// Values returns a copy of the values, roughly oldest first.
func (t *Table[K, V]) Values() []V {
	values := make([]V, len(t.entries))
	for i := range t.entries {
		values[i] = t.entries[i].value
	}
	return values
}
