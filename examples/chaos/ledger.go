package main

import (
	"fmt"
	"sync"
	"time"
)

// What a record says of its agent.
const (
	born     = "born"
	handled  = "handled"  // message N from a life of Peer
	returned = "returned" // message N to Peer came back
	flushed  = "flushed"  // it sent N messages to Peer in all
)

// record is a line of the diary of one life, or incarnation, of an agent.
type record struct {
	What, Agent string
	Life, Line  uint64
	Time        time.Time

	Peer     string `json:",omitempty"`
	PeerLife uint64 `json:",omitempty"`
	N        uint64 `json:",omitempty"`
	Cause    string `json:",omitempty"`
}

// maxBroken is how many broken promises are told in full.
const maxBroken = 10

// ledger checks the diaries as their lines come in. It is safe for concurrent use.
type ledger struct {
	mu      sync.Mutex
	lives   map[uint64]*life
	streams map[streamID]*stream
	kills   []time.Time
	counts  counts
	broken  []error
}

type life struct {
	agent       string
	first, last time.Time
	lines       uint64
	// early holds lines that came through one node's pipe ahead of another's.
	early map[uint64]record
}

type streamID struct {
	from, to   string
	senderLife uint64
}

type stream struct {
	runs map[uint64]*stretch // by the receiver's life
	sent uint64              // known only if the sender lived to the end
}

// stretch is what one life of a receiver handled of a stream.
type stretch struct{ first, last uint64 }

type counts struct{ lives, pairs, handled, again, lost, disordered, returned uint64 }

func (c counts) String() string {
	return fmt.Sprintf("counted %d incarnations in %d pairs: handled %d lost %d out of turn %d returned %d; handled again after a crash %d",
		c.lives, c.pairs, c.handled, c.lost, c.disordered, c.returned, c.again)
}

func newLedger() *ledger {
	return &ledger{lives: map[uint64]*life{}, streams: map[streamID]*stream{}}
}

func (l *ledger) breach(format string, args ...any) {
	if len(l.broken) < maxBroken {
		l.broken = append(l.broken, fmt.Errorf(format, args...))
	}
}

// killed notes that a node has been killed.
func (l *ledger) killed(at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kills = append(l.kills, at)
}

func (l *ledger) add(r record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lf := l.lives[r.Life]
	if lf == nil {
		lf = &life{agent: r.Agent, early: map[uint64]record{}}
		l.lives[r.Life] = lf
	}
	if _, twice := lf.early[r.Line]; twice || r.Line <= lf.lines {
		l.breach("one owner: two copies of %s wrote line %d", r.Agent, r.Line)
		return
	}
	lf.early[r.Line] = r
	for r, ok := lf.early[lf.lines+1]; ok; r, ok = lf.early[lf.lines+1] {
		delete(lf.early, r.Line)
		lf.lines, lf.last = r.Line, r.Time
		l.enter(lf, r)
	}
}

// enter takes a life's lines in order.
func (l *ledger) enter(lf *life, r record) {
	switch r.What {
	case born:
		lf.first = r.Time
	case flushed:
		l.stream(streamID{r.Agent, r.Peer, r.Life}).sent = r.N
	case returned:
		// The receivers are declared and never fail, so their mail must wait for them.
		l.counts.returned++
		l.breach("mail waits: message %d from %s to %s came back: %s", r.N, r.Agent, r.Peer, r.Cause)
	case handled:
		l.counts.handled++
		runs := l.stream(streamID{r.Peer, r.Agent, r.PeerLife}).runs
		run := runs[r.Life]
		if run == nil {
			runs[r.Life] = &stretch{r.N, r.N}
			return
		}
		if r.N != run.last+1 {
			l.counts.disordered++
			l.breach("once, in order: %s handled message %d from %s after %d", r.Agent, r.N, r.Peer, run.last)
		}
		run.last = max(run.last, r.N)
	}
}

func (l *ledger) stream(id streamID) *stream {
	if l.streams[id] == nil {
		l.streams[id] = &stream{runs: map[uint64]*stretch{}}
	}
	return l.streams[id]
}
