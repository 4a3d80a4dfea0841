package host

import (
	"cmp"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/proto/agentpb"
)

// maxSearch is how far into a mailbox an agent looks for the mail that it prefers.
const maxSearch = 1 << 16

// post is the [hosting.Post] of a relay's cell.
type post struct {
	*cell
	relay  hosting.Relay
	peeked *hosting.Letter
	// finishing says that its node is about to shut down.
	finishing bool
	// Those of the last letter forwarded, since the next is mostly like it.
	header  *mts.Header
	typ     *codec.Type
	retryAt time.Time
}

// step is the part of a step that takes mail.
func (p *post) step() (again bool) {
	if p.takeAnswer() {
		return true
	}
	p.guard(func() { again = p.relay.Work(p) })
	return again
}

// takeAnswer finds a reply from one of the node's own agents behind the mail that
// the relay has left.
func (p *post) takeAnswer() bool {
	if p.waits == nil || p.waits.requests == 0 {
		return false
	}
	first := p.ep.Next()
	e, rank := p.ep.NextBy(func(e *mts.Envelope) int {
		if mts.IsControl(e.Channel.From) {
			return 1
		}
		return 0
	}, 1, maxSearch)
	if e != first {
		p.peeked = nil
	}
	return e != nil && (rank == 1 || answersAgent(e.Header())) && p.takeEnvelope(e)
}

// answersAgent reports whether a message is a reply for the relay's Receive.
func answersAgent(h *mts.Header) bool { return h.Answers != 0 && h.Answers&hosting.OwnRequest == 0 }

// guard keeps a fault in one relay from ending the node.
func (p *post) guard(f func()) {
	defer func() {
		if r := recover(); r != nil {
			p.h.complain("a relay panicked", "agent", p.name, "panic", r, "stack", string(debug.Stack()))
			if p.peeked != nil {
				p.Done(fault.HandlerFailed.New("%s panicked: %v", p.name, r))
			}
			p.wakeSoon()
		}
	}()
	f()
}

func (p *post) Peek() *hosting.Letter {
	for p.peeked == nil {
		e := p.ep.Next()
		if e == nil {
			return nil
		}
		h := e.Header()
		if e.Withdrawn() || answersAgent(h) || p.expired(h.Deadline) {
			p.takeEnvelope(e)
			continue
		}
		if p.finishing && !p.h.isLocalRelay(e.Channel.From) {
			return nil
		}
		var scratch []byte
		t, data := codec.Unseal(&e.Payload).Encode(&scratch)
		if scratch == nil && len(data) <= codec.Small { // the envelope's own, and used again
			data = slices.Clone(data)
		}
		p.peeked = &hosting.Letter{
			From: e.Channel.From, Caller: cmp.Or(h.ReplyTo, e.Channel.From), Type: t.Name, Data: data, Deadline: h.Deadline, Answers: h.Answers,
			Encrypted: h.Encrypted, Attributes: h.Attributes, Topic: h.Topic, ID: hosting.Ticket{Sender: e.Channel.Incarnation, Number: e.Seq},
		}
		if p.peeked.Dropped = int(h.Dropped); !h.Receipt {
			p.peeked.Request = h.Request
		}
		p.peeked.More = h.More && isPinned(p.kind) // any other relay would pass it on
	}
	return p.peeked
}

func (h *Host) isLocalRelay(name string) bool {
	e, _ := h.cfg.Pages.Lookup(name)
	return e.Node == h.cfg.Node && h.kind(e.Kind).Relay
}

// relayWait is how long a shutdown lets relays finish what they hold. Their senders
// give the rest to their next lives, which pass it on a second time.
const relayWait = 3 * time.Second

func (s *shutdown) finishRelays() {
	var relays []*cell
	for _, c := range s.h.cells.Values() {
		if c.kind.Relay && !isPinned(c.kind) {
			relays = append(relays, c)
		}
	}
	told := 0
	for _, c := range relays {
		c.post(func() {
			if c.relay != nil {
				c.relay.finishing = true
			}
			s.h.do(func() { told++ })
		})
	}
	s.until(relayWait, func() bool {
		return told == len(relays) && !slices.ContainsFunc(relays, func(c *cell) bool { return c.ep.Holding() })
	}, s.stopAgents)
}

func (p *post) Done(err error) {
	if p.peeked != nil {
		p.peeked = nil
		p.ep.Done(err)
	}
}

func (p *post) Hold() (t hosting.Ticket) {
	if p.peeked != nil {
		e := p.ep.Next()
		t, p.peeked = hosting.Ticket{Sender: e.Channel.Incarnation, Number: e.Seq}, nil
		p.ep.Hold()
	}
	return t
}

func (p *post) Settle(t hosting.Ticket, err error) { p.ep.Settle(t.Sender, t.Number, err) }

func (p *post) Forward(to string, l *hosting.Letter) (uint64, error) {
	number, err := p.ep.Forward(to, new(p.payloadOf(l)), p.headerOf(l))
	if err != nil && errors.Is(err, fault.Full) {
		p.wakeSoon() // the room may be others' to free
	}
	return number, err
}

func (p *post) wakeSoon() {
	if now := p.Now(); !now.Before(p.retryAt) {
		p.retryAt = now.Add(roomPoll)
		p.h.cfg.Clock.AfterFunc(roomPoll, p.Wake)
	}
}

func (p *post) payloadOf(l *hosting.Letter) codec.Payload {
	if p.typ == nil || p.typ.Name != l.Type {
		p.typ = p.h.cfg.Types.ByName(l.Type)
	}
	return codec.Encoded(p.typ, l.Data)
}

func (p *post) headerOf(l *hosting.Letter) *mts.Header {
	h := mts.Header{
		Deadline: l.Deadline, Request: l.Request, Answers: l.Answers, ReplyTo: l.Caller, Encrypted: l.Encrypted,
		Attributes: l.Attributes, Topic: l.Topic, More: l.More,
	}
	if h.Empty() {
		return nil
	}
	if last := p.header; last == nil || len(h.Attributes)+len(last.Attributes) > 0 || h.Deadline != last.Deadline || h.Request != last.Request ||
		h.Answers != last.Answers || h.ReplyTo != last.ReplyTo || h.Encrypted != last.Encrypted || h.Topic != last.Topic || h.More != last.More {
		p.header = new(h)
	}
	return p.header
}

func (p *post) Bury(l *hosting.Letter, err error) {
	p.h.transport.Bury(cmp.Or(l.Caller, l.From), cmp.Or(l.To, p.name), p.payloadOf(l), p.headerOf(l), err)
	p.failCaller(l.Caller, l.Request, err)
}

func (p *post) Pack(msg any) (hosting.Letter, error) {
	payload, err := p.h.cfg.Types.Pack(msg, false)
	if err != nil {
		return hosting.Letter{}, err
	}
	t, data := payload.Encode(new([]byte))
	return hosting.Letter{Type: t.Name, Data: data}, nil
}

func (p *post) Unpack(l *hosting.Letter) (any, error) {
	payload := codec.Encoded(p.h.cfg.Types.ByName(l.Type), l.Data)
	return payload.Value()
}

func (p *post) GiveUp(to string)              { p.ep.GiveUp(to) }
func (p *post) Paused() bool                  { return p.ep.Paused() }
func (p *post) Acknowledge()                  { p.ep.Acknowledge() }
func (p *post) Types() *codec.Registry        { return p.h.cfg.Types }
func (p *post) Now() time.Time                { return p.h.cfg.Clock.Now() }
func (p *post) Listeners() []hosting.Listener { return p.h.audiences.listenersOf(p.name) }

func (p *post) Life(name string) (uint64, bool) {
	e, _ := p.h.cfg.Pages.Lookup(name)
	return e.Incarnation, e.Reachable
}

// Command passes on what a relay on any node makes of a request.
func (h *Host) Command(name, kind string, request []byte, timeout time.Duration, done func([]byte, error)) {
	order := &agentpb.Order{Verb: agentpb.Order_COMMAND, Agent: &agentpb.Tenant{Name: name, Kind: kind}, Request: request}
	h.submit(order, timeout, func(err error) { done(order.GetResult(), err) })
}

func (h *Host) commandCell(j *job, c *cell) {
	if kind := j.order.GetAgent().GetKind(); c.kind.Name != kind || !c.kind.Relay {
		j.finish(fault.Invalid.New("it is of kind %.*s, not %s", names.MaxNode, c.kind.Name, kind))
		return
	}
	j.waitsFor = "its answer"
	request := j.order.GetRequest()
	c.post(func() {
		if c.phase != running {
			h.do(func() { h.retry(j) })
			return
		}
		c.relay.guard(func() {
			c.relay.relay.Command(c.relay, request, func(result []byte, err error) {
				if errors.Is(err, fault.Elsewhere) { // it has left without beginning on it
					h.do(func() { h.retry(j) })
				} else {
					h.do(func() { j.answer(result, err) })
				}
			})
		})
	})
}
