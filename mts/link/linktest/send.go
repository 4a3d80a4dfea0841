package linktest

import (
	"math/rand/v2"
	"slices"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/mts"
)

// parcel is a message that every node knows, and foreign one that only senders do.
type (
	parcel struct {
		Number int
		Items  []string
	}
	foreign struct{ Text string }
)

// withdrawn stands for a message that only fills its number.
type withdrawn struct{}

// headed is a message with a header.
type headed struct {
	msg    any
	header mts.Header
}

var sendable, _ = codec.NewRegistry(parcel{}, foreign{})

// frame returns messages of a new channel, whose numbers need all their bits.
func (e *end) frame(to string, messages ...any) *mts.Frame {
	const first = 1<<40 + 7
	ch := &mts.Channel{From: "sender-on-" + e.node, Incarnation: 1<<63 | rand.Uint64(), To: to}
	f := &mts.Frame{Channel: ch, Origin: e.node, Receiver: 1<<63 | rand.Uint64(), Low: first - 3, First: first}
	var spares mts.Spares
	for i, msg := range messages {
		var header *mts.Header
		var payload codec.Payload
		if h, ok := msg.(headed); ok {
			msg, header = h.msg, &h.header
		}
		if _, ok := msg.(withdrawn); !ok {
			payload, _ = sendable.Pack(msg, true) // the checks use no other types
		}
		f.Envelopes = append(f.Envelopes, spares.Arrived(ch, first+uint64(i), &payload, header))
	}
	return f
}

// forward lends the link a frame, and uses that for something else at once.
func forward(peer mts.Peer, f *mts.Frame) {
	lent := *f
	lent.Envelopes = slices.Clone(f.Envelopes)
	peer.Forward(&lent)
	spoilt := &mts.Channel{From: "a frame that the link kept", To: "beyond its call"}
	for i := range lent.Envelopes {
		lent.Envelopes[i] = &mts.Envelope{Channel: spoilt}
	}
	lent = mts.Frame{Channel: spoilt, Low: 1, First: 1}
}

// expectFrames returns their lines.
func (e *end) expectFrames(frames ...*mts.Frame) (lines []string) {
	for _, f := range frames {
		lines = append(lines, describeFrame(f)...)
	}
	e.expect(lines...)
	return lines
}

// send returns when all that is in the frames has arrived.
func (r *rig) send(what string, from, to *end, frames ...*mts.Frame) {
	r.Helper()
	lines := to.expectFrames(frames...)
	r.repeat(what+" to arrive", from, to, func(peer mts.Peer) {
		for _, f := range frames {
			forward(peer, f)
		}
	}, func() bool { return to.rank(lines...) > 0 })
}

// converse sends a message each way.
func (r *rig) converse(when string, a, b *end) {
	r.Helper()
	r.send("a message "+when, a, b, a.frame("receiver", "there"))
	r.send("an answer "+when, b, a, b.frame("receiver", "back"))
}

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
