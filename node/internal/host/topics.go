package host

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/topics"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/proto/agentpb"
)

const (
	// maxTopics is how many a node keeps resolved and counted. Beyond it, a new one
	// takes the place of any other.
	maxTopics = 1 << 16
	// rateSeconds is the time over which a rate is taken.
	rateSeconds = 5
)

// topic is one that has been published on this node.
type topic struct {
	header *mts.Header // of a publication with no options

	// Under the lock of the audiences.
	to      fan
	version uint64

	mu                          sync.Mutex
	published, unheard, dropped uint64
	second                      int64
	recent                      [rateSeconds + 1]uint64 // by second
}

// fan is the receivers of one message.
type fan struct {
	names []string
	keeps []int // how many messages each keeps, or 0 for all; nil if they all want all
}

// resolve returns a topic and its subscribers.
func (a *audiences) resolve(name string) (*topic, fan, error) {
	a.mu.RLock()
	if t := a.topics[name]; t != nil && t.version == a.version {
		defer a.mu.RUnlock()
		return t, t.to, nil
	}
	a.mu.RUnlock()
	if err := topics.Check(name); err != nil {
		return nil, fan{}, fault.Invalid.New("cannot publish: %v", err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.topics[name]
	if t == nil {
		for other := range a.topics {
			if len(a.topics) < maxTopics {
				break
			}
			delete(a.topics, other)
		}
		t = &topic{header: &mts.Header{Topic: name}}
		a.topics[name] = t
	}
	t.to, t.version = a.match(name), a.version
	return t, t.to, nil
}

// match lists a subscriber once, with the most that any of its patterns keeps.
func (a *audiences) match(name string) (to fan) {
	keeps, lossy := map[string]int{}, false
	a.patterns.Match(name, func(c **crowd) {
		for subscriber, keep := range (*c).amounts {
			if other, twice := keeps[subscriber]; !twice || other != 0 && (keep == 0 || keep > other) {
				keeps[subscriber], lossy = keep, lossy || keep > 0
			}
		}
	})
	if to.names = slices.Sorted(maps.Keys(keeps)); lossy {
		for _, subscriber := range to.names {
			to.keeps = append(to.keeps, keeps[subscriber])
		}
	}
	return to
}

func (t *topic) count(now time.Time, copies, dropped int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(now.Unix())
	t.published++
	t.recent[t.second%int64(len(t.recent))]++
	if t.dropped += uint64(dropped); copies == 0 {
		t.unheard++
	}
}

func (t *topic) advance(second int64) {
	for t.second = max(t.second, second-int64(len(t.recent))); t.second < second; {
		t.second++
		t.recent[t.second%int64(len(t.recent))] = 0
	}
}

func (t *topic) report(now time.Time) *agentpb.TopicCount {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(now.Unix())
	var sum uint64
	for _, n := range t.recent {
		sum += n
	}
	return &agentpb.TopicCount{
		Name: t.header.Topic, Published: t.published, Unheard: t.unheard, Dropped: t.dropped,
		Rate: float64(sum) / (rateSeconds + float64(now.Nanosecond())/1e9),
	}
}

// TopicCounts passes on what a node has counted of the topics published there.
func (h *Host) TopicCounts(node string, timeout time.Duration, done func([]*agentpb.TopicCount, error)) {
	order, deadline := &agentpb.Order{Verb: agentpb.Order_COUNT_TOPICS}, h.cfg.Clock.Now().Add(timeout)
	h.do(func() {
		h.ask(node, order, deadline, func(err error) {
			counts := new(agentpb.TopicCounts)
			err = cmp.Or(err, proto.Unmarshal(order.GetResult(), counts))
			done(counts.GetTopics(), err)
		})
	})
}

func (h *Host) countTopics(j *job) {
	counts, now := new(agentpb.TopicCounts), h.cfg.Clock.Now()
	h.audiences.mu.RLock()
	for _, t := range h.audiences.topics {
		counts.Topics = append(counts.Topics, t.report(now))
	}
	h.audiences.mu.RUnlock()
	j.answer(proto.Marshal(counts))
}

// Interested returns the agents that have each interest of a sort.
func (h *Host) Interested(sort agentpb.Interest_Sort) map[string][]string {
	a := &h.audiences
	a.mu.Lock()
	defer a.mu.Unlock()
	all := map[string][]string{}
	for s, c := range a.crowds {
		if s.sort == sort {
			all[s.name] = slices.Clone(c.list())
		}
	}
	return all
}

// Subscribers returns who would get a publication from this node now.
func (h *Host) Subscribers(topic string) []string {
	h.audiences.mu.RLock()
	defer h.audiences.mu.RUnlock()
	return h.audiences.match(topic).names
}
