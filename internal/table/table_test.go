package table

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestBehavesAsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table Table[int, int]
	model := map[int]int{}
	for step := range 20_000 {
		key, growing := random.IntN(200), step/2000%2 == 0
		if growing == (random.IntN(50) > 0) {
			table.Put(key, step+1)
			model[key] = step + 1
		} else {
			table.Delete(key)
			delete(model, key)
		}
		if table.Len() != len(model) || table.Get(key) != model[key] || step%100 == 0 && !maps.Equal(maps.Collect(table.All()), model) {
			t.Fatalf("step %d: table has %v, want %v", step, maps.Collect(table.All()), model)
		}
	}
}

func TestDeletingInALoopVisitsAllAndFreesMemory(t *testing.T) {
	var table Table[int, int]
	for i := range 1000 {
		table.Put(i, i)
	}
	seen := map[int]bool{}
	for key := range table.All() {
		if seen[key] = true; key%100 != 0 {
			table.Delete(key)
		}
	}
	if len(seen) != 1000 || table.Len() != 10 || cap(table.entries) > 64 {
		t.Errorf("saw %d keys, and kept %d with room for %d", len(seen), table.Len(), cap(table.entries))
	}
}
