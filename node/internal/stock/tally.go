package stock

import (
	"fmt"
	"slices"
)

// tally compares the numbers that arrived from one sender with 1, 2, 3 and so on.
type tally struct {
	Handled, Duplicated, Reordered uint64
	Highest                        uint64
	// Gaps are the numbers below Highest that have yet to arrive.
	Gaps []span
	// Sent is what the sender said at the end.
	Sent uint64
}

// span is the numbers from First to Last.
type span struct{ First, Last uint64 }

func (t *tally) add(n uint64) {
	t.Handled++
	if n > t.Highest {
		if n > t.Highest+1 {
			t.Gaps = append(t.Gaps, span{t.Highest + 1, n - 1})
		}
		t.Highest = n
		return
	}
	i := slices.IndexFunc(t.Gaps, func(s span) bool { return s.First <= n && n <= s.Last })
	if i < 0 {
		t.Duplicated++
		return
	}
	t.Reordered++
	rest := []span{{t.Gaps[i].First, n - 1}, {n + 1, t.Gaps[i].Last}}
	t.Gaps = slices.Replace(t.Gaps, i, i+1, slices.DeleteFunc(rest, func(s span) bool { return s.First > s.Last })...)
}

// score is the sum of tallies.
type score struct{ handled, lost, duplicated, reordered uint64 }

func scoreOf(tallies map[uint64]*tally) (s score) {
	for _, t := range tallies {
		s.handled += t.Handled
		s.duplicated += t.Duplicated
		s.reordered += t.Reordered
		s.lost += max(t.Sent, t.Highest) - t.Highest
		for _, gap := range t.Gaps {
			s.lost += gap.Last - gap.First + 1
		}
	}
	return s
}

func (s score) clean() bool { return s.lost+s.duplicated+s.reordered == 0 }

func (s score) String() string {
	return fmt.Sprintf("handled %d lost %d duplicated %d reordered %d", s.handled, s.lost, s.duplicated, s.reordered)
}
