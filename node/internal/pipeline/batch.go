package pipeline

import (
	"cmp"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/piping"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

const (
	defaultSize   = 100
	defaultWithin = 100 * time.Millisecond
	// maxBatch is half of what a sender has unacknowledged before it stops.
	maxBatch = 1 << 20
)

// batching is the state of a batch, whose items so far are the stage's Taken.
type batching struct {
	Bytes int
	Timer uint64
	// Due says that its time is up, and Hurried that no batch is to wait any more.
	Due, Hurried bool
}

func (s *stage) gather(p hosting.Post, d *piping.Definition) (again bool) {
	for range perWork {
		if !s.Out.pump(p) {
			return false
		}
		l := s.take(p, len(s.Taken) == 0)
		if l == nil {
			if len(s.Taken) == 0 || !s.Batch.Due && !s.Batch.Hurried && !flushWaits(p) {
				s.Out.pump(p)
				return false
			}
			s.cut(p, d)
			continue
		}
		if len(s.Taken) > 0 && s.Spec.Replies && !sameCaller(l, s.Taken[0]) {
			s.cut(p, d)
		}
		if len(s.Taken) == 0 {
			s.Batch.Due, s.Batch.Timer = false, p.After(cmp.Or(s.Spec.Step.Within, defaultWithin), wake)
		}
		s.Taken, s.Batch.Bytes = append(s.Taken, l), s.Batch.Bytes+len(l.Data)
		if len(s.Taken) >= cmp.Or(s.Spec.Step.Size, defaultSize) || s.Batch.Bytes >= maxBatch {
			s.cut(p, d)
		}
	}
	return true
}

func flushWaits(p hosting.Post) bool {
	l := p.Peek()
	if l == nil {
		return false
	}
	verb, _ := signalOf(l)
	return verb == pipelinepb.Signal_FLUSH
}

func sameCaller(a, b *hosting.Letter) bool { return a.Caller == b.Caller && a.Request == b.Request }

// cut passes on the batch so far.
func (s *stage) cut(p hosting.Post, d *piping.Definition) {
	began, taken := time.Now(), s.Taken
	defer func() { s.meter.call(time.Since(began)) }()
	p.Cancel(s.Batch.Timer)
	s.Taken, s.Batch.Bytes, s.Items = nil, 0, s.Items+uint64(len(taken))

	var items []any
	var good []*hosting.Letter
	var tickets []hosting.Ticket
	header := *taken[0]
	for _, l := range taken {
		var item any
		if err := fault.Guard(func() (err error) { item, err = unpack(p, d, l); return err }); err != nil {
			s.fail(p, l, err)
			continue
		}
		items, good, tickets = append(items, item), append(good, l), append(tickets, l.ID)
		if header.Encrypted = header.Encrypted || l.Encrypted; !sameCaller(l, &header) {
			header.Caller, header.Request = p.Name(), 0
		}
	}
	if len(items) == 0 {
		return
	}
	var batch *hosting.Letter
	err := fault.Guard(func() (err error) { batch, err = pack(p, d.Join(items), &header); return err })
	if err == nil {
		s.Out.add(p, []*hosting.Letter{batch}, tickets...)
		return
	}
	for _, l := range good {
		s.fail(p, l, err)
	}
}
