package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func second(n int) time.Time { return time.Unix(int64(n), 0) }

// diary is a life of receiver r that begins at a second, and handles one number
// from life 9 of sender s in each that follows.
func diary(life uint64, birth int, numbers ...uint64) []record {
	lines := []record{{What: born, Agent: "r", Life: life, Line: 1, Time: second(birth)}}
	for i, n := range numbers {
		lines = append(lines, record{
			What: handled, Agent: "r", Life: life, Line: uint64(len(lines)) + 1, Time: second(birth + i + 1),
			Peer: "s", PeerLife: 9, N: n,
		})
	}
	return lines
}

func senderSays(what string, n uint64) []record {
	return []record{{What: born, Agent: "s", Life: 9, Line: 1}, {What: what, Agent: "s", Life: 9, Line: 2, Peer: "r", N: n}}
}

func TestLedgerCatchesEachBrokenPromise(t *testing.T) {
	reversed := diary(1, 0, 1, 2, 3)
	slices.Reverse(reversed)
	for name, c := range map[string]struct {
		lines  []record
		kill   int
		broken string
	}{
		"all is well":              {lines: slices.Concat(diary(1, 0, 1, 2, 3), senderSays(flushed, 3))},
		"pipes overtake":           {lines: reversed},
		"a crash repeats":          {lines: slices.Concat(diary(1, 0, 1, 2, 3), diary(2, 10, 2, 3, 4)), kill: 5},
		"a gap":                    {lines: diary(1, 0, 1, 3), broken: "handled message 3 from s after 1"},
		"a repeat":                 {lines: diary(1, 0, 1, 2, 2), broken: "handled message 2 from s after 2"},
		"a swap":                   {lines: diary(1, 0, 2, 1), broken: "handled message 1 from s after 2"},
		"a lost head":              {lines: diary(1, 0, 3), broken: "messages 1 to 2 from s never reached r"},
		"a lost tail":              {lines: slices.Concat(diary(1, 0, 1), senderSays(flushed, 3)), broken: "messages 2 to 3"},
		"a loss in a crash":        {lines: slices.Concat(diary(1, 0, 1), diary(2, 10, 3)), kill: 5, broken: "messages 2 to 2"},
		"mail comes back":          {lines: slices.Concat(diary(1, 0, 1), senderSays(returned, 2)), broken: "came back"},
		"a move makes a copy":      {lines: slices.Concat(diary(1, 0, 1, 2), diary(1, 0, 1, 2)[2:]), broken: "two copies of r wrote line 3"},
		"two lives at once":        {lines: slices.Concat(diary(1, 0, 1, 2, 3), diary(2, 2, 3)), kill: 1, broken: "overlapped"},
		"state lost with no crash": {lines: slices.Concat(diary(1, 0, 1), diary(2, 10, 2)), kill: 20, broken: "started afresh"},
		"a line is missing":        {lines: slices.Delete(diary(1, 0, 1, 2, 3), 2, 3), broken: "line 3 of the diary of r is missing"},
		"nothing happens":          {lines: diary(1, 0), broken: "no message was handled"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger()
			l.killed(second(c.kill))
			for _, r := range c.lines {
				l.add(r)
			}
			_, broken := l.judge()
			if err := errors.Join(broken...); (err == nil) != (c.broken == "") || err != nil && !strings.Contains(err.Error(), c.broken) {
				t.Errorf("broken: %v\nwant: %q", err, c.broken)
			}
		})
	}
}
