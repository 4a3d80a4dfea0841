package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// kept is the diary that durable receiver r has after these numbers from life 9 of
// sender s. Message n has mark n, unless it is the one that s took back.
func kept(takenBack uint64, numbers ...uint64) Diary {
	d := Diary{Life: 1, Kept: diary(1, 0)}
	for _, n := range numbers {
		r := record{What: handled, Agent: "r", Life: 1, Line: uint64(len(d.Kept)) + 1, Peer: "s", PeerLife: 9, N: n, Mark: n, After: n - 1}
		if n == takenBack {
			r.Mark = 0
		}
		if !d.extend(r) {
			d.Kept = append(d.Kept, r)
		}
	}
	return d
}

func TestAnUnbrokenStreamTakesOneLine(t *testing.T) {
	if d := kept(0, 1, 2, 3, 4); len(d.Kept) != 2 {
		t.Errorf("%+v", d.Kept)
	}
}

func TestLedgerHoldsDurableAgentsToTheirRow(t *testing.T) {
	sent := func(n uint64) Diary { return Diary{Life: 9, Kept: senderSays(flushed, n)} }
	reborn := Diary{Life: 8, Kept: []record{{What: born, Agent: "s", Life: 8, Line: 1}}}
	for name, c := range map[string]struct {
		sender, receiver Diary
		broken           string
	}{
		"all is well":            {sent(3), kept(0, 1, 2, 3), ""},
		"a crash repeats":        {sent(3), kept(0, 1, 2, 2, 3), "handled message 2 from s after 2"},
		"a crash loses":          {sent(4), kept(0, 1, 2, 4), "handled message 4 from s after 2"},
		"the receiver is reborn": {sent(4), kept(0, 3, 4), "messages 1 to 2 from s never reached r"},
		"a lost tail":            {sent(4), kept(0, 1, 2), "messages 3 to 4"},
		"the sender is reborn":   {reborn, kept(0, 1, 2), "an earlier life of durable s"},
		"the sender forgets":     {Diary{Life: 9, Kept: slices.Delete(senderSays(flushed, 2), 1, 2)}, kept(0, 1, 2), "knows nothing"},
		"a send is taken back":   {sent(3), kept(2, 1, 2, 3), "message 2 that s took back"},
		"the last is taken back": {sent(2), kept(0, 1, 2, 3), "handled 3 messages from s, which sent 2"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger()
			l.killed(second(1))
			l.addDurable("s", c.sender)
			l.addDurable("r", c.receiver)
			_, broken := l.judge()
			if err := errors.Join(broken...); (err == nil) != (c.broken == "") || err != nil && !strings.Contains(err.Error(), c.broken) {
				t.Errorf("broken: %v\nwant: %q", err, c.broken)
			}
		})
	}
}
