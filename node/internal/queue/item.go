package queue

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/queuepb"
)

const (
	// version is that of a queue's state, rows and requests.
	version = 1
	// overhead is what an item counts for beyond its texts. It is more than its
	// encoding adds, so a queue's limit in bytes also bounds its saved state.
	overhead = 160
	maxCause = 1 << 10
	maxDelay = 10 * 365 * 24 * time.Hour
)

// item is one piece of work. Its times are in Unix nanoseconds.
type item struct {
	letter   *hosting.Letter
	id, turn int64 // of a durable queue: its lease
	created  int64
	due      int64 // when its delay ends, or 0
	size     int64
	missing  int64  // the bytes of a payload that is only in the database
	cause    string // of its last failure
	failures int32
	places   [2]int32 // in the heaps, from 1
	priority int16
	// A suspect was with a consumer that died. It goes only to one that has nothing
	// else, so that a second death can be put down to it.
	suspect bool
}

// newItem reads a letter's options.
func newItem(l *hosting.Letter, now int64, ttl time.Duration) (*item, error) {
	if text, ok := l.Attributes[hosting.ExpiryAttribute]; ok {
		if expiry, err := strconv.ParseInt(text, 10, 64); err == nil && l.Deadline != 0 { // or a pipeline has lifted both
			l.Deadline = expiry
		}
		l.Attributes = maps.Clone(l.Attributes)
		delete(l.Attributes, hosting.ExpiryAttribute)
	}
	it := &item{letter: l, created: now, size: sizeOf(l)}
	if limit := now + int64(ttl); ttl > 0 {
		l.Deadline = min(cmp.Or(l.Deadline, limit), limit)
	}
	if text, ok := l.Attributes[hosting.PriorityAttribute]; ok {
		n, err := strconv.Atoi(text)
		if err != nil || n < -queue.MaxPriority || n > queue.MaxPriority {
			return nil, fault.Invalid.New("the priority %.40q is not a number from -%d to %[2]d", text, queue.MaxPriority)
		}
		it.priority = int16(n)
	}
	if text, ok := l.Attributes[hosting.DelayAttribute]; ok {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 || d > maxDelay {
			return nil, fault.Invalid.New("the delay %.40q is not a time from 0s to ten years", text)
		}
		if d > 0 {
			it.due = now + int64(d)
		}
	}
	return it, nil
}

func sizeOf(l *hosting.Letter) int64 {
	n := overhead + len(l.From) + len(l.Caller) + len(l.Type) + len(l.Data) + len(l.Topic)
	for key, value := range l.Attributes {
		n += 16 + len(key) + len(value)
	}
	return int64(n)
}

func (it *item) expired(now int64) bool { return it.letter.Deadline != 0 && it.letter.Deadline <= now }

// rank orders the work that is ready: by priority, and then by arrival.
func (it *item) rank() int64 { return int64(queue.MaxPriority-it.priority)<<55 | it.id }

func causeOf(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), maxCause)], "?")
}

func saveLetter(l *hosting.Letter) *queuepb.Letter {
	return &queuepb.Letter{
		Version: version, From: l.From, Caller: l.Caller, Request: l.Request, Type: l.Type, Data: l.Data,
		Deadline: l.Deadline, Encrypted: l.Encrypted, Attributes: l.Attributes, Topic: l.Topic,
	}
}

func restoreLetter(l *queuepb.Letter) *hosting.Letter {
	return &hosting.Letter{
		From: l.GetFrom(), Caller: l.GetCaller(), Request: l.GetRequest(), Type: l.GetType(), Data: l.GetData(),
		Deadline: l.GetDeadline(), Encrypted: l.GetEncrypted(), Attributes: l.GetAttributes(), Topic: l.GetTopic(),
	}
}

// save counts times from now, since the next node has a clock of its own.
func (it *item) save(stage queuepb.Stage, now int64) *queuepb.Item {
	return &queuepb.Item{
		Id: it.id, Turn: it.turn, Letter: saveLetter(it.letter), Priority: int32(it.priority), Failures: uint32(it.failures),
		Cause: it.cause, Age: now - it.created, Delay: max(0, it.due-now), Suspect: it.suspect, Stage: stage,
		Size: int64(len(it.letter.Data)) + it.missing, Weight: it.size,
	}
}

func restoreItem(s *queuepb.Item, now int64) *item {
	it := &item{
		id: s.GetId(), turn: s.GetTurn(), letter: restoreLetter(s.GetLetter()), priority: int16(s.GetPriority()),
		failures: int32(s.GetFailures()), cause: s.GetCause(), created: now - s.GetAge(), suspect: s.GetSuspect(),
		size: s.GetWeight(), missing: s.GetSize() - int64(len(s.GetLetter().GetData())),
	}
	if s.GetDelay() > 0 {
		it.due = now + s.GetDelay()
	}
	return it
}

// load is an amount of work.
type load struct{ messages, bytes int64 }

func (l *load) add(it *item)    { l.messages, l.bytes = l.messages+1, l.bytes+it.size }
func (l *load) remove(it *item) { l.messages, l.bytes = l.messages-1, l.bytes-it.size }

func (l load) exceeds(messages int, bytes queue.Size) bool {
	return l.messages > int64(messages) || l.bytes > int64(bytes)
}
