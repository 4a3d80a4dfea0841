package queue

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHeapYieldsInOrderAfterAnyRemovals(t *testing.T) {
	var h heap
	var items []*item
	for _, id := range rand.New(rand.NewPCG(1, 2)).Perm(2000) {
		items = append(items, &item{id: int64(id)})
		h.push(int64(id), items[len(items)-1])
	}
	var want, got []int64
	for i, it := range items {
		if i%3 == 0 {
			h.remove(it)
			h.remove(it)
		} else {
			want = append(want, it.id)
		}
	}
	for ; h.len() > 0; h.remove(h.first()) {
		got = append(got, h.first().id)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatal(got)
	}
}
