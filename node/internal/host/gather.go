package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// gatherBit marks the request of a publication. Other ids stay far below it.
const gatherBit = 1 << 63

// gathering is what has come of the copies of a publication: replies, or receipts.
type gathering struct {
	topic    string
	want     int  // replies; 0 for all
	receipts bool // in place of replies
	open     map[string]bool
	agent.Gathered
}

func newGathering(topic string, subscribers []string, want int, receipts bool) (*gathering, error) {
	switch {
	case want < 0:
		return nil, fault.Invalid.New("cannot wait for %d answers", want)
	case len(subscribers) == 0 && !receipts:
		return nil, fault.NoSubscriber.New("nobody subscribes to %s", topic)
	}
	g := &gathering{topic: topic, want: want, receipts: receipts, open: map[string]bool{}}
	for _, name := range subscribers {
		g.open[name] = true
	}
	g.Subscribers = len(subscribers)
	return g, nil
}

// add reports whether it has taken the outcome. A subscriber may leave its reply to another agent.
func (g *gathering) add(from string, reply any, err error) bool {
	if g.over() || !g.open[from] && (err != nil || g.receipts || g.heard(from)) {
		return false
	}
	switch delete(g.open, from); {
	case err != nil:
		g.Failed = append(g.Failed, agent.Failure{Agent: from, Err: asTimeout(err)})
	case !g.receipts:
		g.Answers = append(g.Answers, agent.Answer{From: from, Message: reply})
	}
	return true
}

func (g *gathering) heard(from string) bool {
	return slices.ContainsFunc(g.Answers, func(a agent.Answer) bool { return a.From == from }) ||
		slices.ContainsFunc(g.Failed, func(f agent.Failure) bool { return f.Agent == from })
}

func (g *gathering) over() bool {
	return len(g.open) == 0 || len(g.Answers)+len(g.Failed) >= g.Subscribers || g.want > 0 && len(g.Answers) >= g.want
}

// result is for when it is over, or its time is.
func (g *gathering) result() (agent.Gathered, error) {
	r := g.Gathered
	r.Silent = slices.Sorted(maps.Keys(g.open))
	switch {
	case g.receipts && len(r.Failed) > 0:
		first := r.Failed[0]
		return r, fault.ClassOf(first.Err).New("%d of %d subscribers to %s failed, first %s: %v", len(r.Failed), r.Subscribers, g.topic, first.Agent, first.Err)
	case g.receipts && len(r.Silent) > 0:
		return r, fault.Timeout.New("%d of %d subscribers to %s did not handle it in time, first %s", len(r.Silent), r.Subscribers, g.topic, r.Silent[0])
	case g.receipts || len(r.Answers) >= max(1, g.want):
		return r, nil
	case !g.over():
		return r, fault.Timeout.New("%d of %d subscribers to %s answered in time", len(r.Answers), r.Subscribers, g.topic)
	case len(r.Failed) > 0:
		return r, fault.ClassOf(r.Failed[0].Err).New("%d of %d subscribers to %s answered; %s: %v", len(r.Answers), r.Subscribers, g.topic, r.Failed[0].Agent, r.Failed[0].Err)
	}
	return r, fault.NoSubscriber.New("%d answers were wanted, and %s has %d subscribers", g.want, g.topic, r.Subscribers)
}

func (c *cell) Gather(topic string, msg any, want int, o *hosting.SendOptions) (uint64, error) {
	if o.Timeout <= 0 {
		return 0, fault.Invalid.New("waiting for the subscribers to %.80s needs a time-out above zero", topic)
	}
	if err := c.checkRoom(); err != nil {
		return 0, err
	}
	w, timeout := c.newWait(agentpb.Pending_GATHER), o.Timeout
	o.Request, o.HasTimeout = w.id|gatherBit, o.HasTimeout && !o.Receipt
	span, o := c.traceSend("publish", topic, msg, o)
	s, err := c.h.newPublication(c.ep, topic, msg, o)
	if err == nil {
		w.gathering, err = newGathering(topic, s.names, want, o.Receipt)
	}
	if err == nil {
		err = c.sendAll(&s)
	}
	if span.End(err) != nil {
		return 0, err
	}
	if c.addWait(w); w.gathering.over() {
		timeout = 0
	}
	c.schedule(w, c.h.after(timeout))
	return w.id, nil
}

// gather is answer for a wait that has many.
func (c *cell) gather(w *wait, from string, reply any, cause error) {
	if !w.gathering.add(from, reply, cause) {
		return
	}
	if c.waitChanged(w.id); c.current != nil {
		w.size += c.current.Size()
		c.waits.bytes += c.current.Size()
	}
	if w.gathering.over() {
		c.schedule(w, 0)
	}
}

// Gather is for callers outside any agent, and waits until ctx ends.
func (h *Host) Gather(ctx context.Context, topic string, msg any, want int, o hosting.SendOptions) (agent.Gathered, error) {
	var mu sync.Mutex
	var g *gathering
	over := make(chan struct{})
	o.Request = h.gateway.calls.beginMany(func(from string, reply any, err error) {
		mu.Lock()
		defer mu.Unlock()
		if g != nil && g.add(from, reply, err) && g.over() {
			close(over)
		}
	})
	defer h.gateway.calls.endMany(o.Request)
	if deadline, ok := ctx.Deadline(); ok && !o.Receipt && o.Deadline.IsZero() {
		o.Deadline = deadline
	}
	s, err := h.withRoom(ctx, func() (spread, error) { return h.newPublication(h.gateway.ep, topic, msg, &o) })
	if mu.Lock(); err == nil {
		g, err = newGathering(topic, s.names, want, o.Receipt)
	}
	if mu.Unlock(); err != nil {
		return agent.Gathered{}, err
	}
	if late := s.sendWaiting(ctx); late == nil && len(s.names) > 0 {
		select {
		case <-over:
		case <-ctx.Done():
		}
	}
	mu.Lock()
	defer mu.Unlock()
	result, err := g.result()
	if g = nil; errors.Is(err, fault.Timeout) && ctx.Err() != nil {
		err = quietCause{err, ctx.Err()}
	}
	return result, err
}

func (g *gathering) save(types *codec.Registry) *agentpb.Gathering {
	saved := &agentpb.Gathering{
		Topic: g.topic, Want: uint64(g.want), Receipts: g.receipts, Subscribers: uint64(g.Subscribers), Open: slices.Sorted(maps.Keys(g.open)),
	}
	for _, f := range g.Failed {
		saved.Outcomes = append(saved.Outcomes, &agentpb.Returned{To: f.Agent, Fault: fault.Encode(f.Err)})
	}
	for _, a := range g.Answers {
		p, err := types.Pack(a.Message, false)
		outcome := &agentpb.Returned{To: a.From, Fault: fault.Encode(err)}
		if err == nil {
			outcome.Letter = saveLetter(&p)
		}
		saved.Outcomes = append(saved.Outcomes, outcome)
	}
	return saved
}

func restoreGathering(saved *agentpb.Gathering, types *codec.Registry) *gathering {
	g := &gathering{topic: saved.GetTopic(), want: int(saved.GetWant()), receipts: saved.GetReceipts(), open: map[string]bool{}}
	g.Subscribers = int(saved.GetSubscribers())
	for _, name := range saved.GetOpen() {
		g.open[name] = true
	}
	for _, o := range saved.GetOutcomes() {
		var reply any
		err := fault.Decode(o.GetFault())
		if err == nil {
			p := restoreLetter(o.GetLetter(), types)
			reply, err = p.Value()
		}
		if err != nil {
			g.Failed = append(g.Failed, agent.Failure{Agent: o.GetTo(), Err: err})
		} else {
			g.Answers = append(g.Answers, agent.Answer{From: o.GetTo(), Message: reply})
		}
	}
	return g
}
