package linktest

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
)

func checkMessages(r *rig) {
	a, b := r.pair()
	r.send("messages of each form", a, b,
		a.frame("receiver", 1, "", "text", []byte{0, 255}, 2.5, parcel{7, []string{"x", "ü"}}, wrapperspb.String("protobuf")))
	r.send("withdrawn messages", a, b, a.frame("receiver", withdrawn{}, 2, withdrawn{}, withdrawn{}), a.frame("receiver", withdrawn{}))
	r.send("a message for an odd name", a, b, a.frame(`ü/../'%s"; --`, 1))
	r.converse("afterwards", b, a)
}

func checkHeaders(r *rig) {
	a, b := r.pair()
	r.send("messages with headers", a, b, a.frame("receiver",
		headed{1, mts.Header{Deadline: math.MaxInt64, Request: math.MaxUint64, ReplyTo: "another", Receipt: true}},
		2,
		headed{3, mts.Header{Answers: 9, Attributes: map[string]string{"trace": "a\tb\r\nü", "empty": "", "long": strings.Repeat("x", 10_000)}}},
		headed{4, mts.Header{Encrypted: true}}))
}

func checkProbes(r *rig) {
	a, b := r.pair()
	messages := a.frame("receiver", 1, 2)
	after := *messages
	after.First, after.Envelopes = messages.First+2, nil
	r.send("probes", a, b, a.frame("receiver"), messages, &after)
}

func checkAcks(r *rig) {
	a, b := r.pair()
	for _, trouble := range []*mts.Trouble{
		nil, {Resend: 12}, {Ended: true}, {Moved: mts.Location{Node: "c", Epoch: 4}},
		{Failures: []mts.Failure{{First: 2, Last: 5, Err: fmt.Errorf("late: %w", agent.ErrExpired)}, {First: 7, Last: 7, Err: errors.New("ü")}}},
	} {
		f := a.frame("receiver")
		ack := mts.Ack{Channel: f.Channel, Receiver: f.Receiver, Handled: f.First, Trouble: trouble, Single: trouble == nil}
		line := describeAck(ack)
		a.expect(line)
		r.repeat(line+" to arrive", b, a, func(peer mts.Peer) { peer.Acknowledge(ack) }, func() bool { return a.rank(line) > 0 })
	}
}

func checkLarge(r *rig) {
	a, b := r.pair()
	data := noise(5 << 20)
	r.send("large messages", a, b, a.frame("receiver", "before", data[:64<<10], data[:600<<10], "between", data, "after"))
}

// checkChannels has several goroutines send each way at once.
func checkChannels(r *rig) {
	const senders, channels = 4, 100
	a, b := r.pair()
	var there, back [senders][]*mts.Frame
	var atB, atA []string
	for s := range senders {
		for i := range channels {
			name := fmt.Sprint("receiver-", s, "-", i)
			there[s], back[s] = append(there[s], a.frame(name, i, name)), append(back[s], b.frame(name, name))
		}
		atB, atA = append(atB, b.expectFrames(there[s]...)...), append(atA, a.expectFrames(back[s]...)...)
	}
	r.repeat("the messages of many channels to arrive", a, b, func(mts.Peer) {
		var group sync.WaitGroup
		for s := range senders {
			group.Go(func() { offer(a.peer(b.node), there[s]...) })
			group.Go(func() { offer(b.peer(a.node), back[s]...) })
		}
		r.promptly("Forward to return", group.Wait)
	}, func() bool { return b.rank(atB...) > 0 && a.rank(atA...) > 0 })
}

// offer forwards frames for as long as the link says that it can take them.
func offer(peer mts.Peer, frames ...*mts.Frame) {
	for _, f := range frames {
		if peer.Cost() != mts.Unusable {
			forward(peer, f)
		}
	}
}

// checkUnknownType holds the link to leaving payloads alone: it is for the receiver
// to tell the sender that it does not know a type.
func checkUnknownType(r *rig) {
	a, b := r.pair()
	r.send("a message of a type that its node lacks", a, b, a.frame("receiver", foreign{"x"}, "next"))
}
