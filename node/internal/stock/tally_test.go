package stock

import (
	"math/rand/v2"
	"testing"
)

func TestTallyCountsGapsRepeatsAndSwaps(t *testing.T) {
	for name, c := range map[string]struct {
		arrived []uint64
		sent    uint64
		want    score
	}{
		"in order":           {[]uint64{1, 2, 3}, 3, score{handled: 3}},
		"nothing arrives":    {nil, 4, score{lost: 4}},
		"a lost head":        {[]uint64{3, 4}, 4, score{handled: 2, lost: 2}},
		"a gap":              {[]uint64{1, 5}, 5, score{handled: 2, lost: 3}},
		"a lost tail":        {[]uint64{1, 2}, 5, score{handled: 2, lost: 3}},
		"a repeat":           {[]uint64{1, 2, 2, 1, 3}, 3, score{handled: 5, duplicated: 2}},
		"a swap":             {[]uint64{1, 3, 2, 4}, 4, score{handled: 4, reordered: 1}},
		"a late one, twice":  {[]uint64{1, 5, 3, 3}, 5, score{handled: 4, lost: 2, duplicated: 1, reordered: 1}},
		"a repeat for a gap": {[]uint64{1, 1, 3}, 3, score{handled: 3, lost: 1, duplicated: 1}},
	} {
		counted := &tally{Sent: c.sent}
		for _, n := range c.arrived {
			counted.add(n)
		}
		if got := scoreOf(map[uint64]*tally{1: counted}); got != c.want || got.clean() != (name == "in order") {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestTallyAgreesWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		counted, seen := &tally{Sent: 40}, map[uint64]bool{}
		var want score
		var highest uint64
		for range 60 {
			n := 1 + random.Uint64N(40)
			counted.add(n)
			if want.handled++; seen[n] {
				want.duplicated++
			} else if n < highest {
				want.reordered++
			}
			seen[n], highest = true, max(highest, n)
		}
		want.lost = 40 - uint64(len(seen))
		if got := scoreOf(map[uint64]*tally{1: counted}); got != want {
			t.Fatalf("%v, want %v", got, want)
		}
	}
}
