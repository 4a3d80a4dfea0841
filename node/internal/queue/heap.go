package queue

import "slices"

// heap yields the item with the lowest key, and can remove any. It has four children
// to a node, and its keys beside it, since a deep queue does not fit in the cache.
type heap struct {
	entries []entry
	slot    int // which of an item's places is this heap's
}

type entry struct {
	key  int64
	item *item
}

func (h *heap) len() int { return len(h.entries) }

func (h *heap) first() *item {
	if len(h.entries) == 0 {
		return nil
	}
	return h.entries[0].item
}

func (h *heap) push(key int64, it *item) {
	h.entries = append(h.entries, entry{})
	h.place(len(h.entries)-1, entry{key, it})
}

// remove does nothing for an item that is not in the heap.
func (h *heap) remove(it *item) {
	i, n := int(it.places[h.slot])-1, len(h.entries)-1
	if i < 0 {
		return
	}
	last := h.entries[n]
	it.places[h.slot], h.entries[n], h.entries = 0, entry{}, h.entries[:n]
	if i < n {
		h.place(i, last)
	}
	if cap(h.entries) > 1<<14 && n < cap(h.entries)/8 {
		h.entries = slices.Clone(h.entries)
	}
}

// place puts e where it belongs, starting from a hole at i.
func (h *heap) place(i int, e entry) {
	for i > 0 && e.key < h.entries[(i-1)/4].key {
		h.set(i, h.entries[(i-1)/4])
		i = (i - 1) / 4
	}
	for n := len(h.entries); 4*i+1 < n; {
		least := 4*i + 1
		for c := least + 1; c < min(n, 4*i+5); c++ {
			if h.entries[c].key < h.entries[least].key {
				least = c
			}
		}
		if e.key <= h.entries[least].key {
			break
		}
		h.set(i, h.entries[least])
		i = least
	}
	h.set(i, e)
}

func (h *heap) set(i int, e entry) { h.entries[i], e.item.places[h.slot] = e, int32(i+1) }
