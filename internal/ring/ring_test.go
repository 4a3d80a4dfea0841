package ring

import (
	"math/rand/v2"
	"testing"
)

func TestKeepsOrderWhileGrowingAndShrinking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var r Ring[int]
	oldest, next := 0, 0
	for step := range 50_000 {
		if growing := step/5000%2 == 0; r.Len() == 0 || growing == (random.IntN(4) > 0) {
			r.Push(next)
			next++
		} else if got := r.Pop(); got != oldest {
			t.Fatalf("popped %d, want %d", got, oldest)
		} else {
			oldest++
		}
		if r.Shrink(); r.Len() != next-oldest || r.Len() > 0 && *r.At(r.Len() - 1) != next-1 {
			t.Fatalf("step %d: the ring does not hold %d to %d", step, oldest, next-1)
		}
		if len(r.items) > max(keep, 8*r.Len()) {
			t.Fatalf("%d items have room for %d", r.Len(), len(r.items))
		}
	}
}
