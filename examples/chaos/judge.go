package main

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// judge checks what only the whole story shows. Call it once, when all nodes have ended.
func (l *ledger) judge() (counts, []error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.judgeLives()
	for id, s := range l.streams {
		l.judgeStream(id, s)
		l.judgeDurableSender(id, s)
	}
	if l.counts.handled == 0 {
		l.breach("no message was handled")
	}
	return l.counts, l.broken
}

// judgeLives checks that an agent's lives follow each other, and that only a kill ends one.
func (l *ledger) judgeLives() {
	previous := map[string]*life{}
	for _, lf := range slices.SortedFunc(maps.Values(l.lives), func(a, b *life) int { return a.first.Compare(b.first) }) {
		l.counts.lives++
		if len(lf.early) > 0 {
			l.breach("one owner: line %d of the diary of %s is missing", lf.lines+1, lf.agent)
		}
		before := previous[lf.agent]
		previous[lf.agent] = lf
		switch {
		case before == nil:
		case before.last.After(lf.first):
			l.breach("one owner: two lives of %s overlapped by %v", lf.agent, before.last.Sub(lf.first))
		case !slices.ContainsFunc(l.kills, func(kill time.Time) bool { return kill.After(before.first) && kill.Before(lf.first) }):
			l.breach("a move keeps the state: %s started afresh, and no node had been killed", lf.agent)
		}
	}
}

// judgeStream checks that the receiver's lives leave no gap between them. They may
// overlap, by what a killed one had handled and not acknowledged. A sender that
// was killed loses the tail of its stream, so only a survivor's has a known end.
func (l *ledger) judgeStream(id streamID, s *stream) {
	var reached uint64
	lose := func(upTo uint64) {
		if upTo > reached {
			l.counts.lost += upTo - reached
			l.breach("no silent loss: messages %d to %d from %s never reached %s", reached+1, upTo, id.from, id.to)
		}
	}
	for _, run := range slices.SortedFunc(maps.Values(s.runs), func(a, b *stretch) int { return cmp.Compare(a.first, b.first) }) {
		l.counts.pairs++
		if lose(run.first - 1); run.first <= reached {
			l.counts.again += min(reached, run.last) - run.first + 1
		}
		reached = max(reached, run.last)
	}
	if lose(s.sent); s.sent != 0 && reached > s.sent {
		l.breach("once, in order: %s handled %d messages from %s, which sent %d", id.to, reached, id.from, s.sent)
	}
}

// judgeDurableSender takes away the allowance for a crash: a durable sender has one
// life, and the end of its streams is known. A durable receiver needs no such rule.
// Only its last state is heard, so that one life must hold every message, once.
func (l *ledger) judgeDurableSender(id streamID, s *stream) {
	if life, durable := l.durable[id.from]; durable && life != id.senderLife {
		l.breach("nothing is lost: %s heard from an earlier life of durable %s", id.to, id.from)
	} else if durable && s.sent == 0 {
		l.breach("nothing is lost: durable %s knows nothing of what it sent to %s", id.from, id.to)
	}
}
