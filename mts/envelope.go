package mts

import (
	"maps"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/codec"
)

// overhead is what a message counts for, beyond its payload, against limits:
// its envelope and its places in a channel and a mailbox.
const overhead = 128

// Channel names the ordered stream from one life of a sender to one receiver.
type Channel struct {
	From        string
	Incarnation uint64
	To          string

	// Hint is for links: where they last found the channel in a table of theirs.
	Hint atomic.Uint32

	// Its two ends on this node, once they have been looked up.
	backlog atomic.Pointer[backlog]
	cursor  atomic.Pointer[cursor]
}

// Envelope is a message in the transport. Several goroutines may hold one at
// once, so only its attributes can be changed.
type Envelope struct {
	Channel *Channel
	// Seq is the message's number in its channel, given by the SendLink.
	Seq     uint64
	Payload Payload

	header  atomic.Pointer[Header]
	share   *Share
	alone   [1]*Envelope // itself, as a batch that costs no allocation
	size    int32
	remote  bool // it counts against this node's inbound limit
	tracked bool // see [Endpoint.Forward]
}

// Payload is the message in an envelope. It has two methods:
//
//	Type() string        // the wire name of its type, or "" if it was withdrawn
//	Value() (any, error) // the message, which must not be changed, or why this node cannot read it
type Payload = codec.Sealed

func (e *Envelope) payload() *codec.Payload { return codec.Unseal(&e.Payload) }

// Header is what only some messages carry.
type Header struct {
	// Deadline, in Unix nanoseconds, is when the message expires unhandled.
	Deadline int64
	// Request is set if the sender waits for a reply, which has it as Answers.
	Request, Answers uint64
	// ReplyTo is where a reply goes, if not to the sender.
	ReplyTo string
	// Receipt asks that the sender be told when the message has been handled.
	Receipt bool
	// Encrypted keeps the message off links that are not an [Encrypter].
	Encrypted bool
	// Topic is what the message was published on, and Dropped how many of its
	// publisher's the receiver has missed just before it.
	Topic   string
	Dropped uint64
	// More says that the queue which it comes from has more work waiting.
	More bool
	// Attributes travel with the message.
	Attributes map[string]string

	local map[string]any
}

var noHeader Header

func (e *Envelope) setHeader(h *Header) {
	if h != nil {
		e.header.Store(h)
	}
}

// Header returns the message's header, which is never nil and must not be changed.
func (e *Envelope) Header() *Header {
	if h := e.header.Load(); h != nil {
		return h
	}
	return &noHeader
}

// Size returns the bytes that the message counts for: its payload, its header,
// and a fixed amount for its envelope.
func (e *Envelope) Size() int { return int(e.size) }

// Withdrawn reports whether the envelope only fills the number of a message
// that expired or was taken back. It has no payload.
func (e *Envelope) Withdrawn() bool { return codec.Unseal(&e.Payload).Type == nil }

// Encoded returns a copy as a link would deliver it: with its payload as bytes,
// and without local attributes.
func (e *Envelope) Encoded() *Envelope {
	sent := &Envelope{Channel: e.Channel, Seq: e.Seq, size: e.size}
	if !e.Withdrawn() {
		*sent.payload() = codec.Encoded(e.payload().Encode(new([]byte)))
	}
	sent.setHeader(decodeHeader(encodeHeader(e.Header())))
	return sent
}

// Attribute returns a transmitted attribute, or "".
func (e *Envelope) Attribute(key string) string { return e.Header().Attributes[key] }

// SetAttribute sets an attribute that travels with the message to its receiver.
func (e *Envelope) SetAttribute(key, value string) {
	e.editHeader(func(h *Header) { h.Attributes = with(h.Attributes, key, value) })
}

// Local returns a local attribute, or nil.
func (e *Envelope) Local(key string) any { return e.Header().local[key] }

// SetLocal sets an attribute that never leaves this node.
func (e *Envelope) SetLocal(key string, value any) {
	e.editHeader(func(h *Header) { h.local = with(h.local, key, value) })
}

func (e *Envelope) editHeader(edit func(*Header)) {
	for {
		old, edited := e.header.Load(), new(Header)
		if old != nil {
			*edited = *old
		}
		edit(edited)
		if e.header.CompareAndSwap(old, edited) {
			return
		}
	}
}

func with[V any](old map[string]V, key string, value V) map[string]V {
	m := make(map[string]V, len(old)+1)
	maps.Copy(m, old)
	m[key] = value
	return m
}

// Empty reports whether the header has nothing to transmit.
func (h *Header) Empty() bool {
	return h == &noHeader ||
		h.Deadline == 0 && h.Request == 0 && h.Answers == 0 && h.ReplyTo == "" && !h.Receipt && !h.Encrypted &&
			h.Topic == "" && h.Dropped == 0 && !h.More && len(h.Attributes) == 0
}

func (h *Header) size() int {
	if h == nil {
		return 0
	}
	size := 64 + len(h.ReplyTo) + len(h.Topic)
	for key, value := range h.Attributes {
		size += 32 + len(key) + len(value)
	}
	return size
}
