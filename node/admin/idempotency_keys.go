package admin

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/ring"
)

const (
	// A key is remembered for keyTime from its answer or, if its place is needed, for leastKeyTime.
	keyTime, leastKeyTime = time.Hour, time.Minute
	// maxAnswers bounds the bytes of the answers that are kept, but for the small ones.
	maxAnswers, smallAnswer = 64 << 20, 64
)

var (
	errKeyReused  = errors.New("this Idempotency-Key has been used for another request; nothing was done")
	errAnswerGone = fault.Stopped.New("the request with this Idempotency-Key has been answered, but there was no room to keep that answer")
)

type digest = [sha256.Size]byte

// memo is what is known of a key.
type memo struct {
	key, request digest
	done         chan struct{}
	at           time.Time
	answer       written // with a status but no text once that has been dropped
}

// keyTable has the idempotency keys of one server.
type keyTable struct {
	limit    int
	mu       sync.Mutex
	all      map[digest]*memo
	answered ring.Ring[*memo] // oldest first
	large    ring.Ring[*memo] // those of them whose text counts
	bytes    int
}

// claim returns the memo of a key. If that is new, the caller must settle it.
func (t *keyTable) claim(key, request digest) (m *memo, first bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.forgetOldest(keyTime) {
	}
	if m = t.all[key]; m != nil && m.request != request {
		return nil, false, errKeyReused
	} else if m != nil {
		return m, false, nil
	}
	if len(t.all) >= t.limit && !t.forgetOldest(leastKeyTime) {
		return nil, false, fault.Full.New("the node has had %d idempotency keys within %v, which is its limit; nothing was done", t.limit, leastKeyTime)
	}
	if t.all == nil {
		t.all = map[digest]*memo{}
	}
	m = &memo{key: key, request: request, done: make(chan struct{})}
	t.all[key] = m
	return m, true, nil
}

// forgetOldest reports whether there was a key of that age.
func (t *keyTable) forgetOldest(age time.Duration) bool {
	if t.answered.Len() == 0 || time.Since((*t.answered.At(0)).at) < age {
		return false
	}
	m := t.answered.Pop()
	delete(t.all, m.key)
	if len(m.answer.text) > smallAnswer {
		t.dropOldestText()
	}
	return true
}

func (t *keyTable) dropOldestText() {
	m := t.large.Pop()
	t.bytes -= len(m.answer.text)
	m.answer.text = nil
}

// settle gives a key its answer or, with none, frees it.
func (t *keyTable) settle(m *memo, a written) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer close(m.done)
	if a.status == 0 {
		delete(t.all, m.key)
		return
	}
	m.at, m.answer = time.Now(), written{status: a.status}
	if t.answered.Push(m); len(a.text) > maxAnswers {
		return
	}
	// The copy leaves the spare room of its buffer behind.
	if m.answer.text = append([]byte(nil), a.text...); len(a.text) > smallAnswer {
		t.large.Push(m)
		for t.bytes += len(a.text); t.bytes > maxAnswers; {
			t.dropOldestText()
		}
	}
}

// await returns the answer of a key, or none if the key has been freed.
func (t *keyTable) await(ctx context.Context, m *memo) (written, error) {
	select {
	case <-m.done:
	case <-ctx.Done():
		return written{}, fault.Timeout.New("the first request with this Idempotency-Key is still running")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if m.answer.status != 0 && m.answer.text == nil {
		return written{}, errAnswerGone
	}
	return m.answer, nil
}
