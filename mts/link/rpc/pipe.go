package rpc

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"
)

// window is how much a pipe holds before its writer waits: one exchange under
// way, and the next gathering.
const window = 2 * maxData

var errOffset = errors.New("the offset is beyond the end of the stream")

// pipe is one direction of a connection. One end of it is a Read or a Write, and
// the other is requests, which name their offset because they may be repeated.
type pipe struct {
	mu sync.Mutex
	// data is only appended to and cut from the front, so slices of it stay valid.
	data     []byte
	start    uint64 // the offset of data
	err      error  // set once no more can be added
	deadline time.Time
	changed  chan struct{} // nil while nobody waits
}

func (p *pipe) end() uint64    { return p.start + uint64(len(p.data)) }
func (p *pipe) readable() bool { return len(p.data) > 0 || p.err != nil }
func (p *pipe) writable() bool { return len(p.data) < window || p.err != nil }

func (p *pipe) signal() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// sleep releases the lock until the pipe changes or either channel is ready.
func (p *pipe) sleep(done <-chan struct{}, timeout <-chan time.Time) {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	p.mu.Unlock()
	select {
	case <-changed:
	case <-done:
	case <-timeout:
	}
	p.mu.Lock()
}

// await waits on behalf of a Read or a Write.
func (p *pipe) await(ready func() bool) error {
	for {
		var timeout <-chan time.Time
		if !p.deadline.IsZero() {
			left := time.Until(p.deadline)
			if left <= 0 {
				return os.ErrDeadlineExceeded
			}
			timeout = time.After(left)
		}
		if ready() {
			return nil
		}
		p.sleep(nil, timeout)
	}
}

func (p *pipe) drop(n int) {
	if p.data, p.start = p.data[n:], p.start+uint64(n); len(p.data) == 0 {
		p.data = nil
	}
	p.signal()
}

func (p *pipe) read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(p.readable); err != nil {
		return 0, err
	}
	if len(p.data) == 0 {
		return 0, p.err
	}
	n := copy(b, p.data)
	p.drop(n)
	return n, nil
}

func (p *pipe) write(b []byte) (written int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for written < len(b) {
		if err := p.await(p.writable); err != nil {
			return written, err
		}
		if p.err != nil {
			return written, p.err
		}
		n := min(len(b)-written, maxData)
		p.data = append(p.data, b[written:written+n]...)
		written += n
		p.signal()
	}
	return written, nil
}

func (p *pipe) tryWrite(b []byte) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil || len(p.data)+len(b) > window {
		return 0
	}
	p.data = append(p.data, b...)
	p.signal()
	return len(b)
}

// put adds what is new of data, which it may keep, and returns how far the stream
// has come. It adds nothing if ctx ends before there is room.
func (p *pipe) put(ctx context.Context, offset uint64, data []byte) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := offset + uint64(len(data))
	for offset <= p.end() && last > p.end() && !p.writable() && ctx.Err() == nil {
		p.sleep(ctx.Done(), nil)
	}
	switch {
	case p.err != nil: // nobody will read it, but the other direction may have more to say
		return last, nil
	case offset > p.end():
		return 0, errOffset
	case last <= p.end() || !p.writable():
		return p.end(), nil
	case len(p.data) == 0:
		p.data = data[p.end()-offset:]
	default:
		p.data = append(p.data, data[p.end()-offset:]...)
	}
	p.signal()
	return last, nil
}

// peek forgets what comes before offset, and returns what follows. That is
// nothing if ctx ends first, or if a later offset has been given.
func (p *pipe) peek(ctx context.Context, offset uint64) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if offset > p.end() {
		return nil, errOffset
	}
	if offset > p.start {
		p.drop(int(offset - p.start))
	}
	for offset == p.start && !p.readable() && ctx.Err() == nil {
		p.sleep(ctx.Done(), nil)
	}
	if offset < p.start {
		return nil, nil
	}
	if len(p.data) == 0 {
		return nil, p.err
	}
	return p.data[:min(len(p.data), maxData)], nil
}

func (p *pipe) setDeadline(t time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deadline = t
	p.signal()
}

// close lets what the pipe holds be taken, and then gives the first cause.
func (p *pipe) close(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = cause
		p.signal()
	}
}
