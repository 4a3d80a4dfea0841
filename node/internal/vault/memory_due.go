package vault

import (
	"cmp"
	"container/heap"
)

// dueHeap holds the rows that are put away until some time.
type dueHeap []*memoryRow

// before returns the earliest rows that are due before t.
func (h *dueHeap) before(t int64, limit int) []*memoryRow {
	var rows []*memoryRow
	for len(rows) < limit && len(*h) > 0 && (*h)[0].wakeAt < t {
		rows = append(rows, heap.Pop(h).(*memoryRow))
	}
	for _, r := range rows {
		heap.Push(h, r)
	}
	return rows
}

func (h *dueHeap) Len() int { return len(*h) }

func (h *dueHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return cmp.Or(cmp.Compare(a.wakeAt, b.wakeAt), compareKeys(a.Incarnation, b.Incarnation)) < 0
}

func (h *dueHeap) Swap(i, j int) {
	rows := *h
	rows[i], rows[j] = rows[j], rows[i]
	rows[i].place, rows[j].place = i, j
}

func (h *dueHeap) Push(x any) {
	r := x.(*memoryRow)
	r.place = len(*h)
	*h = append(*h, r)
}

func (h *dueHeap) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return r
}
