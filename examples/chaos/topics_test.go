package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func wantBroken(t *testing.T, err error, broken string) {
	t.Helper()
	if (err == nil) != (broken == "") || err != nil && !strings.Contains(err.Error(), broken) {
		t.Errorf("broken: %v\nwant: %q", err, broken)
	}
}

// Publication n is made at time 10n, and the last is the sixth.
func TestReaderIsOwedWhatFollowsItsSubscription(t *testing.T) {
	news := func(n uint64) News { return News{Life: 9, N: n, At: 10 * int64(n), Before: 10 * int64(n-1)} }
	for _, c := range []struct {
		since   int64
		numbers []uint64
		broken  string
	}{
		{5, []uint64{1, 2, 3, 4, 5, 6}, ""},
		{35, []uint64{1, 4, 5, 6}, ""},
		{0, []uint64{2, 4}, ""},
		{35, []uint64{5, 6}, "missed publications 1 to 4"},
		{35, []uint64{4, 6}, "missed publications 5 to 5"},
		{35, []uint64{4, 5}, "missed publications 6 to 6"},
		{0, []uint64{4, 4}, "4 after 4"},
	} {
		t.Run(fmt.Sprint(c.since, c.numbers), func(t *testing.T) {
			l, r := newLedger(), Reader{Since: c.since, Heard: map[uint64]uint64{}}
			var err error
			for _, n := range c.numbers {
				err = errors.Join(err, r.read(news(n)))
			}
			l.judgeTails(map[string]Sender{"s": {News: news(6)}}, map[string]Receiver{"r": {Reader: r}})
			wantBroken(t, errors.Join(append(l.broken, err)...), c.broken)
		})
	}
}

func TestLedgerMissesNoJob(t *testing.T) {
	for _, c := range []struct {
		given   uint64 // 0 if the sender was killed
		numbers []uint64
		broken  string
	}{
		{3, []uint64{3, 1, 2, 1}, ""},
		{0, []uint64{2, 1}, ""},
		{0, []uint64{1, 1, 3}, "1 of one sender's 3 jobs"},
		{4, []uint64{1, 2}, "2 of one sender's 4 jobs"},
	} {
		l := newLedger()
		for _, name := range queues {
			for _, n := range c.numbers {
				l.enterJob(record{Peer: name, PeerLife: 9, N: n})
			}
		}
		wantBroken(t, l.undone(map[string]Sender{"s": {Diary: Diary{Life: 9}, Jobs: c.given}}), c.broken)
	}
}
