package observe

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

// maxRecent is how many messages the report shows one by one.
const maxRecent = 10

type messageTraceSettings struct {
	// Prefix selects messages by their sender's or their receiver's name.
	Prefix string `json:"prefix"`
	// Sample traces one in so many of them, at random; all by default.
	Sample int `json:"sample"`
}

func (s messageTraceSettings) Check() error {
	return stock.Within("sample", s.Sample, 1, 1_000_000_000)
}

type messageTraceReport struct {
	// Traced have reached this node's agents. Unreadable bore times in an unknown form.
	Traced     uint64       `json:"traced"`
	Unreadable uint64       `json:"unreadable"`
	Hops       []hop        `json:"hops"`
	Recent     []tracedTrip `json:"recent"`
}

// hop is the time that messages took from one station to the next.
type hop struct {
	From     string  `json:"from"`
	To       string  `json:"to"`
	Messages uint64  `json:"messages"`
	Mean     float64 `json:"meanMicros"`
	Max      float64 `json:"maxMicros"`
}

type tracedTrip struct {
	From string    `json:"from"`
	To   string    `json:"to"`
	Seq  uint64    `json:"seq"`
	Type string    `json:"type"`
	Sent time.Time `json:"sent"`
	// Micros has an entry for each hop; 0 if one of its stations was not seen.
	Micros [stations - 1]float64 `json:"micros"`
}

type messageTrace struct {
	messageTraceSettings
	unreadable atomic.Uint64

	mu     sync.Mutex
	traced uint64
	hops   [stations - 1]hop
	recent []tracedTrip
}

func newMessageTrace(s messageTraceSettings, _ mts.Env) (mts.Aspect, error) {
	s.Sample = cmp.Or(s.Sample, 1)
	t := &messageTrace{messageTraceSettings: s}
	for at := range stations - 1 {
		t.hops[at] = hop{From: at.String(), To: (at + 1).String()}
	}
	a := between(t.see)
	a.SendLink, a.Report = t.sendLink, t.report
	a.ReceiveLink = func(_ mts.Agent, next mts.ReceiveLink) mts.ReceiveLink { return onArrival(next, t.arrived) }
	return a, nil
}

func (t *messageTrace) sendLink(_ mts.Agent, next mts.SendLink) mts.SendLink {
	return mts.SendLinkFunc(func(e *mts.Envelope) error {
		if concerns(t.Prefix, e.Channel.From, e.Channel.To) && rand.IntN(t.Sample) == 0 {
			j := new(journey)
			j.reach(atSendLink)
			e.SetLocal(journeyKey, j)
		}
		return next.Send(e)
	})
}

func (t *messageTrace) see(at station, _ string, batch []*mts.Envelope) {
	for _, e := range batch {
		j := journeyOf(e)
		if text := e.Attribute(journeyKey); j == nil && at == atMessageDeliverer && text != "" {
			if j = parseJourney(text); j == nil {
				t.unreadable.Add(1)
				continue
			}
			e.SetLocal(journeyKey, j)
		}
		if j != nil && j.reach(at) && at == atDestinationLink {
			e.SetAttribute(journeyKey, j.encode())
		}
	}
}

func (t *messageTrace) arrived(fresh []*mts.Envelope) {
	for _, e := range fresh {
		if j := journeyOf(e); j != nil && j.reach(atReceiveLink) {
			t.record(e, j)
		}
	}
}

func (t *messageTrace) record(e *mts.Envelope, j *journey) {
	trip := tracedTrip{From: e.Channel.From, To: e.Channel.To, Seq: e.Seq, Type: e.Payload.Type(), Sent: time.UnixMicro(j[atSendLink].Load() / 1000)}
	t.mu.Lock()
	defer t.mu.Unlock()
	for at := range t.hops {
		left, reached := j[at].Load(), j[at+1].Load()
		if left == 0 || reached == 0 {
			continue
		}
		h, micros := &t.hops[at], float64(reached-left)/1000
		if h.Messages++; h.Messages == 1 || micros > h.Max {
			h.Max = micros
		}
		h.Mean += (micros - h.Mean) / float64(h.Messages)
		trip.Micros[at] = micros
	}
	if len(t.recent) == maxRecent {
		t.recent = slices.Delete(t.recent, 0, 1)
	}
	t.traced, t.recent = t.traced+1, append(t.recent, trip)
}

func (t *messageTrace) report() any {
	t.mu.Lock()
	defer t.mu.Unlock()
	return messageTraceReport{t.traced, t.unreadable.Load(), slices.Clone(t.hops[:]), append([]tracedTrip{}, t.recent...)}
}
