package main

import (
	"fmt"
	"sync"
	"time"
)

// What a record says of its agent.
const (
	born     = "born"
	handled  = "handled"  // message N from a life of Peer, and the More that follow it
	returned = "returned" // message N to Peer came back
	flushed  = "flushed"  // it sent N messages to Peer in all
	misread  = "misread"  // a publication from Peer showed a broken promise
	worked   = "worked"   // job N from a life of a sender, through queue Peer
)

// record is a line of the diary of one life, or incarnation, of an agent.
type record struct {
	What, Agent string
	Life, Line  uint64
	Time        time.Time

	Peer     string `json:",omitempty"`
	PeerLife uint64 `json:",omitempty"`
	N        uint64 `json:",omitempty"`
	More     uint64 `json:",omitempty"`
	Mark     uint64 `json:",omitempty"` // of the last message
	After    uint64 `json:",omitempty"` // of the first
	Cause    string `json:",omitempty"`
}

// maxBroken is how many broken promises are told in full.
const maxBroken = 10

// ledger checks the diaries as their lines come in. It is safe for concurrent use.
type ledger struct {
	mu      sync.Mutex
	lives   map[uint64]*life
	streams map[streamID]*stream
	batches map[batchID]*batch
	durable map[string]uint64 // the life of each durable agent at the end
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
type stretch struct{ first, last, mark uint64 }

type counts struct {
	lives, pairs, handled, durably, again, lost, disordered, returned uint64
	news, jobs, jobsAgain                                             uint64
}

func (c counts) String() string {
	return fmt.Sprintf("counted %d incarnations in %d pairs: handled %d (%d durably) lost %d out of turn %d returned %d; handled again after a crash %d\n"+
		"the subscribers' last lives heard %d publications that they were owed; the queues' consumers did %d jobs, and %d again",
		c.lives, c.pairs, c.handled, c.durably, c.lost, c.disordered, c.returned, c.again, c.news, c.jobs, c.jobsAgain)
}

func newLedger() *ledger {
	return &ledger{lives: map[uint64]*life{}, streams: map[streamID]*stream{}, batches: map[batchID]*batch{}, durable: map[string]uint64{}}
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

// addDurable takes the diary from the last state of a durable agent.
func (l *ledger) addDurable(agent string, d Diary) {
	l.mu.Lock()
	l.durable[agent] = d.Life
	l.mu.Unlock()
	for _, r := range d.Kept {
		l.add(r)
	}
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
	case misread:
		l.breach("every subscriber, once and in order: from %s, %s %s", r.Peer, r.Agent, r.Cause)
	case worked:
		l.enterJob(r)
	case returned:
		// The receivers are declared and never fail, so their mail must wait for them.
		l.counts.returned++
		l.breach("mail waits: message %d from %s to %s came back: %s", r.N, r.Agent, r.Peer, r.Cause)
	case handled:
		if l.counts.handled += 1 + r.More; l.durable[r.Agent] != 0 {
			l.counts.durably += 1 + r.More
		}
		runs := l.stream(streamID{r.Peer, r.Agent, r.PeerLife}).runs
		run := runs[r.Life]
		if run == nil {
			runs[r.Life] = &stretch{r.N, r.N + r.More, r.Mark}
			return
		}
		if r.N != run.last+1 {
			l.counts.disordered++
			l.breach("once, in order: %s handled message %d from %s after %d", r.Agent, r.N, r.Peer, run.last)
		} else if r.After != run.mark {
			l.breach("sends wait for their commit: %s handled a message %d that %s took back", r.Agent, run.last, r.Peer)
		}
		run.last, run.mark = max(run.last, r.N+r.More), r.Mark
	}
}

func (l *ledger) stream(id streamID) *stream {
	if l.streams[id] == nil {
		l.streams[id] = &stream{runs: map[uint64]*stretch{}}
	}
	return l.streams[id]
}
