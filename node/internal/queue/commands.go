package queue

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/queuepb"
)

const (
	// maxPage is the most items in the answer to a browse, which also ends at pageBytes.
	maxPage   = 1000
	pageBytes = 1 << 20
	// maxShown is the largest payload that a page has.
	maxShown = 256 << 10
)

// Encode returns a request in the form for [Queue.Command].
func Encode(r *queuepb.Request) ([]byte, error) {
	r.Version = version
	if err := check(r); err != nil {
		return nil, err
	}
	return proto.Marshal(r)
}

func check(r *queuepb.Request) error {
	switch {
	case r.GetVersion() > version || queuepb.Request_Verb_name[int32(r.GetVerb())] == "":
		return fault.Refused.New("the request is of a later build than the queue's node")
	case r.GetId() < 0 || r.GetSkip() < 0 || r.GetLimit() < 0:
		return fault.Invalid.New("an id, a skip or a limit cannot be negative")
	case r.GetVerb() == queuepb.Request_BROWSE && r.GetLimit() > maxPage:
		return fault.Invalid.New("a page has up to %d messages, not %d", maxPage, r.GetLimit())
	case r.GetVerb() != queuepb.Request_BROWSE && r.GetSkip() != 0:
		return fault.Invalid.New("only browsing can skip messages")
	case r.GetVerb() == queuepb.Request_REDRIVE && !r.GetDead():
		return fault.Invalid.New("only dead work can be redriven")
	}
	return nil
}

// Command implements [hosting.Relay].
func (q *Queue) Command(p hosting.Post, request []byte, answer func([]byte, error)) {
	r := new(queuepb.Request)
	if err := proto.Unmarshal(request, r); err != nil {
		answer(nil, fault.Invalid.New("the request cannot be read: %v", err))
		return
	}
	if err := check(r); err != nil {
		answer(nil, err)
		return
	}
	q.enter(p)
	q.crew.review()
	q.store.command(r, func(a *queuepb.Answer, err error) {
		if err != nil {
			answer(nil, err)
			return
		}
		if s := a.GetStatus(); s != nil {
			s.Durable, s.Counters, s.Listeners = q.settings.Durable, q.counters, q.crew.describe()
		}
		answer(proto.Marshal(a))
	})
}

func (w *crew) describe() (all []*queuepb.Listener) {
	for _, name := range slices.Sorted(maps.Keys(w.all)) {
		if c := w.all[name]; c.credit+c.open > 0 {
			all = append(all, &queuepb.Listener{Name: name, Credit: int64(c.credit), InFlight: int64(c.open), Stalled: c.stalled || c.goneSince != 0})
		}
	}
	return all
}

// page gathers the answer to a browse.
type page struct {
	*queuepb.Answer
	limit int64
	bytes int
}

// add reports false, and notes that there is more, if the page is full.
func (p *page) add(it *queuepb.Item) bool {
	if p.More = int64(len(p.Items)) == cmp.Or(p.limit, maxPage) || p.bytes >= pageBytes; p.More {
		return false
	}
	// The answer may cross a link that does not encrypt.
	if l := it.GetLetter(); l.GetEncrypted() {
		l.Data, l.Attributes = nil, nil
	} else if len(l.GetData()) > maxShown {
		l.Data = nil
	}
	p.Items, p.bytes = append(p.Items, it), p.bytes+proto.Size(it)
	return true
}
