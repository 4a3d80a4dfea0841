package linktest

import "github.com/rove-agents/rove/mts"

func checkUnknownPeer(r *rig) {
	a, b := r.pair()
	f, unknown := a.frame("receiver", "for nobody"), a.peer("c")
	var cost int
	r.promptly("the way to an unknown node to answer", func() {
		cost = unknown.Cost()
		forward(unknown, f)
		unknown.Acknowledge(mts.Ack{Channel: f.Channel, Receiver: f.Receiver, Handled: 1})
	})
	if cost != mts.Unusable {
		r.Fatalf("a node that is not known has the cost %d", cost)
	}
	r.converse("after one for an unknown node", a, b)
	if !r.Local {
		// It may have been kept for the node that was not known yet.
		c := r.open("c")
		c.expectFrames(f)
		c.expect(describeAck(mts.Ack{Channel: f.Channel, Receiver: f.Receiver, Handled: 1}))
		introduce(a, c.start())
		r.converse("once the node is known", a, c)
	}
}

func checkRestart(r *rig) {
	a, b := r.pair()
	r.converse("at first", a, b)
	for _, leaves := range []bool{false, true} {
		if b.close(); leaves {
			a.SetAddress("b", b.run, "")
			r.await("a node that has left to be Unusable", func() bool { return a.peer("b").Cost() == mts.Unusable })
		}
		before, old := a.connections("b"), b
		b = r.open("b")
		// What was meant for the last run may still be on its way.
		b.arrivals = old.snapshot()
		introduce(a, b.start())
		r.converse("after a restart", a, b)
		if leaves {
			r.await("Connected to say that the node is back", func() bool { return a.connections("b") > before })
		}
	}
}

func checkClose(r *rig) {
	r.open("a").close() // a node tries out settings so, without starting the link
	a, b := r.pair()
	r.converse("at first", a, b)
	there, back := a.frame("receiver", "late"), b.frame("receiver", "late")
	ack := mts.Ack{Channel: back.Channel, Receiver: back.Receiver, Handled: 1}
	b.expectFrames(there)
	b.expect(describeAck(ack))
	a.expectFrames(back)
	for range 200 {
		offer(b.peer(a.node), back)
	}
	a.close()
	if r.Local {
		return // it has nothing to close
	}
	// A link that is removed under traffic is still called for a moment.
	r.promptly("a closed link's methods to return", func() {
		a.SetAddress(b.node, b.run, b.Address())
		a.peer(b.node).Cost()
		forward(a.peer(b.node), there)
		a.peer(b.node).Acknowledge(ack)
		offer(b.peer(a.node), back)
	})
}

func checkReport(r *rig) {
	a, b := r.pair()
	sender, ok := a.peer("b").(mts.Reporter)
	receiver, _ := b.peer("a").(mts.Reporter)
	if !ok {
		r.Skip("the link's peers are no mts.Reporter")
	}
	const size = 10_000
	r.send("a message", a, b, a.frame("receiver", noise(size)))
	r.await("the reports to show the bytes, and no problem", func() bool {
		return sender.Cost() != mts.Unusable && sender.Report().Written >= size && receiver.Report().Read >= size && sender.Report().Problem == ""
	})
}
