package linktest

import (
	"sync"

	"github.com/rove-agents/rove/mts"
)

// beyondBuffers is more than an operating system holds for a connection that is not read.
const beyondBuffers = 16 << 20

// stall makes b's node stop in the middle of a delivery, as a frozen process would.
func (r *rig) stall(a, b *end) (resume func()) {
	r.converse("at first", a, b)
	gate := make(chan struct{})
	b.gate.Store(&gate)
	resume = sync.OnceFunc(func() { b.gate.Store(nil); close(gate) })
	r.Cleanup(resume)
	f := a.frame("receiver", "stuck")
	b.expectFrames(f)
	r.repeat("a message to reach the stuck receiver", a, b, func(peer mts.Peer) {
		r.promptly("Forward to return while the receiver is stuck", func() { forward(peer, f) })
	}, func() bool { return b.stuck.Load() > 0 })
	return resume
}

func checkStuckReceiver(r *rig) {
	a, b := r.pair()
	data := noise(32 << 10)
	f := a.frame("receiver", data)
	ack := mts.Ack{Channel: f.Channel, Receiver: f.Receiver, Handled: 1}
	b.expectFrames(f)
	b.expect(describeAck(ack))
	resume := r.stall(a, b)
	r.promptly("Cost, Forward and Acknowledge to return while the receiver is stuck", func() {
		for range beyondBuffers / len(data) {
			offer(a.peer("b"), f)
		}
		a.peer("b").Acknowledge(ack)
	})
	resume()
	r.converse("once the receiver goes on", a, b)
}

// checkOvertaking has several goes, since a link that is quick enough may be done
// with the large message before it is given the small one.
func checkOvertaking(r *rig) {
	if !r.Overtakes {
		r.Skip("the link does not promise it")
	}
	a, b := r.pair()
	data := noise(beyondBuffers)
	for range 3 {
		large, small := a.frame("busy", data), a.frame("other", "small")
		largeLines, smallLines := b.expectFrames(large), b.expectFrames(small)
		resume := r.stall(a, b)
		connections := a.connections("b")
		r.promptly("Forward to return", func() { offer(a.peer("b"), large, small) })
		resume()
		r.await("a large message and a small one to arrive", func() bool {
			a.peer("b").Cost()
			return b.rank(smallLines...) > 0 || a.connections("b") != connections
		})
		if first, second := b.rank(smallLines...), b.rank(largeLines...); first > 0 && (second == 0 || first < second) {
			return
		}
	}
	r.Fatalf("a small message waited for the %d MiB of another channel", beyondBuffers>>20)
}
