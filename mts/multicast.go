package mts

import (
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// A multicast is one message in each receiver's ordinary channel, so it keeps its
// place among the sender's others and follows a receiver that moves. The copies
// share their payload: in memory, in snapshots, and on a connection.

// Share is what the copies of one multicast have in common. A link that has
// carried one copy's payload need only refer to it for the others.
type Share struct {
	size int // of a payload that is in memory only once, or 0
	held int // copies in channels, or on their way back; under their outbox's lock
}

// Share returns nil unless the message is one of several copies.
func (e *Envelope) Share() *Share { return e.share }

func newShare(p *codec.Payload) *Share {
	if size := p.Size(); size > codec.Small {
		return &Share{size: size}
	}
	return new(Share)
}

// Fanout is one message on its way to many receivers.
type Fanout struct {
	ep      *Endpoint
	payload codec.Payload
	header  *Header
	share   *Share
}

// Fanout checks all that does not depend on who the receivers are.
func (ep *Endpoint) Fanout(receivers int, msg any, shared bool, h *Header) (f Fanout, err error) {
	f = Fanout{ep: ep, header: h}
	if f.payload, err = ep.t.cfg.Types.Pack(msg, shared); err != nil {
		return f, err
	}
	limits := ep.t.limits.Load()
	if size, extra := f.payload.Size(), h.size(); size > limits.Message || extra > maxHeader {
		return f, ep.out.tooBig(&f.payload, size, extra)
	}
	if receivers > limits.Fanout {
		return f, fault.TooBig.New("%d receivers are over the limit of %d (the multicast aspect's receivers)", receivers, limits.Fanout)
	}
	if held := int(ep.t.outbound.Load()); held >= 2*limits.Node && receivers > 0 {
		return f, fault.Full.New("%d bytes wait to leave node %s, which is its limit", held, ep.t.cfg.Node)
	}
	if receivers > 1 {
		f.share = newShare(&f.payload)
	}
	return f, nil
}

// Send is [Endpoint.Send] for one receiver's copy.
func (f *Fanout) Send(to string) error {
	if all := f.ep.spilling(); all != nil {
		all.flush(f.ep, to)
	}
	return f.send(to, f.header)
}

func (f *Fanout) send(to string, h *Header) error {
	_, err := f.ep.out.send(to, &f.payload, h, manner{share: f.share})
	return err
}

// Return makes the copy that a receiver's channel refused come back.
func (f *Fanout) Return(to string, number uint64, err error) {
	e := &Envelope{Seq: number, Payload: codec.Seal(f.payload), share: f.share}
	e.setHeader(f.header)
	f.ep.giveBack(to, e, err)
}

// saving returns the bytes of e that the node holds already, for another copy.
func (e *Envelope) saving() int {
	if e.share == nil || e.share.held == 0 {
		return 0
	}
	return e.share.size
}

// countCopy and uncountCopy keep a shared payload in the node's count just once.
func (o *outbox) countCopy(e *Envelope) {
	if e.share != nil && e.share.size > 0 {
		o.saved += e.saving()
		o.pressure.unbilled -= e.saving()
		e.share.held++
	}
}

func (o *outbox) uncountCopy(e *Envelope) {
	if e.share != nil && e.share.size > 0 {
		e.share.held--
		o.saved -= e.saving()
		o.pressure.unbilled += e.saving()
	}
}

// letterWriter saves envelopes, with each large shared payload once.
type letterWriter struct {
	saved   *agentpb.Endpoint
	numbers map[*Share]uint32
}

func (w *letterWriter) save(e *Envelope) *agentpb.Letter {
	if e.Withdrawn() {
		return new(agentpb.Letter)
	}
	if n := w.numbers[e.share]; n > 0 {
		return &agentpb.Letter{Shared: n, Header: encodeHeader(e.Header())}
	}
	t, data := e.payload().Encode(new([]byte))
	letter := &agentpb.Letter{Type: t.Name, Payload: data}
	if e.share == nil || e.share.size == 0 {
		letter.Header, letter.Tracked = encodeHeader(e.Header()), e.tracked
		return letter
	}
	if w.numbers == nil {
		w.numbers = map[*Share]uint32{}
	}
	w.saved.Shared = append(w.saved.Shared, letter)
	w.numbers[e.share] = uint32(len(w.saved.GetShared()))
	return w.save(e)
}

// fillIn gives each letter that refers to a shared payload the very same bytes.
func fillIn(saved *agentpb.Endpoint) error {
	var letters []*agentpb.Letter
	for _, b := range saved.GetBacklogs() {
		letters = append(letters, b.GetLetters()...)
	}
	for _, r := range saved.GetReturned() {
		letters = append(letters, r.GetLetter())
	}
	for _, l := range letters {
		if n := int(l.GetShared()); n > len(saved.GetShared()) || n < 0 {
			return fault.Invalid.New("shared payload %d is missing", n)
		} else if n > 0 {
			l.Type, l.Payload = saved.GetShared()[n-1].GetType(), saved.GetShared()[n-1].GetPayload()
		}
	}
	return nil
}

// letterReader restores letters that have been filled in.
type letterReader struct {
	types  *codec.Registry
	shares map[*byte]*Share
}

func (r *letterReader) restore(letter *agentpb.Letter) *Envelope {
	h, data := decodeHeader(letter.GetHeader()), letter.GetPayload()
	e := &Envelope{size: int32(overhead + len(data) + h.size()), tracked: letter.GetTracked()}
	e.setHeader(h)
	if letter.GetType() != "" {
		*e.payload() = codec.Encoded(r.types.ByName(letter.GetType()), data)
	}
	if letter.GetShared() > 0 && len(data) > 0 && !e.Withdrawn() {
		if e.share = r.shares[&data[0]]; e.share == nil {
			e.share = newShare(e.payload())
			r.shares[&data[0]] = e.share
		}
	}
	return e
}
