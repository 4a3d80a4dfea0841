package memnet

import (
	"slices"
	"sync"
	"syscall"
	"time"
)

// window is how many unread bytes a stream holds in each direction before
// writes block.
const window = 256 << 10

// pipe is one direction of a stream: what was written and not yet read.
type pipe struct {
	segments []segment
	size     int
	changed  *sync.Cond // wakes the reader and the writer
}

// segment is some bytes, or the end of the stream.
type segment struct {
	data    []byte
	end     error
	arrives time.Time
	held    bool // by a partition
}

func (s segment) arrived() bool { return !s.held && due(s.arrives) }

func (p *pipe) push(s segment) {
	p.segments = append(p.segments, s)
	p.size += len(s.data)
	p.changed.Broadcast()
}

// read copies what has arrived, and reports the end once nothing precedes it.
func (p *pipe) read(b []byte) (n int, end error) {
	for n < len(b) && len(p.segments) > 0 && p.segments[0].arrived() {
		s := &p.segments[0]
		if s.end != nil {
			if n == 0 {
				return 0, s.end
			}
			break
		}
		copied := copy(b[n:], s.data)
		n += copied
		if s.data = s.data[copied:]; len(s.data) == 0 {
			*s = segment{}
			p.segments = p.segments[1:]
		}
	}
	if n > 0 {
		p.size -= n
		p.changed.Broadcast()
	}
	return n, nil
}

// nextArrival is when time alone will give read something; zero if never.
func (p *pipe) nextArrival() time.Time {
	if len(p.segments) == 0 || p.segments[0].held {
		return time.Time{}
	}
	return p.segments[0].arrives
}

// hold stops whatever is still on its way.
func (p *pipe) hold() {
	for i, s := range p.segments {
		p.segments[i].held = !s.arrived()
	}
}

func (p *pipe) release() {
	for i := range p.segments {
		p.segments[i].held = false
	}
	p.changed.Broadcast()
}

// abort replaces whatever is still on its way with a reset.
func (p *pipe) abort(held bool) {
	if i := slices.IndexFunc(p.segments, func(s segment) bool { return !s.arrived() }); i >= 0 {
		for _, s := range p.segments[i:] {
			p.size -= len(s.data)
		}
		p.segments = slices.Delete(p.segments, i, len(p.segments))
	}
	p.push(segment{end: syscall.ECONNRESET, arrives: time.Now(), held: held})
}

// discard drops the bytes but keeps their count, as a writer that has not heard
// of the end sees its window stay full.
func (p *pipe) discard() {
	p.segments = nil
	p.changed.Broadcast()
}
