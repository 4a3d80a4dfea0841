package mts

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/stage"
)

// sendQueue is the SendQueue stage, in which the Router runs too.
type sendQueue struct {
	mailbox stage.Mailbox
	waiting stage.Queue[*Envelope]
	wrapped atomic.Pointer[queueStations]
}

// queueStations is the stage's two stations, with their aspects.
type queueStations struct {
	SendQueue
	Router
	prompt bool
}

func newSendQueue(t *Transport) *sendQueue {
	q := new(sendQueue)
	t.cfg.Runtime.Spawn(q, &q.mailbox)
	q.mailbox.RunOn(&t.queueLane)
	return q
}

func (q *sendQueue) wrap(w *woven) {
	q.wrapped.Store(&queueStations{w.SendQueue(q), w.Router(router{}), w.queuePace == Prompt})
}

// enter is Enqueue through the aspects.
func (q *sendQueue) enter(batch []*Envelope) { q.wrapped.Load().Enqueue(batch) }

func (q *sendQueue) Enqueue(batch []*Envelope) {
	if wrapped := q.wrapped.Load(); wrapped.prompt && q.mailbox.Enter() {
		defer q.mailbox.Leave()
		wrapped.Route(batch)
		return
	}
	q.waiting.Add(batch...)
	q.mailbox.Wake()
}

func (q *sendQueue) Receive(actor.Context) { q.waiting.Drain(q.wrapped.Load().Route) }

// router is the Router. A channel finds its DestinationQueue when it opens.
type router struct{}

func (router) Route(batch []*Envelope) {
	for len(batch) > 0 {
		n := sameChannel(batch)
		batch[0].Channel.backlog.Load().dest.enter(batch[:n])
		batch = batch[n:]
	}
}

// sameChannel returns how many envelopes at the start of batch share a channel.
func sameChannel(batch []*Envelope) int {
	n := 1
	for n < len(batch) && batch[n].Channel == batch[0].Channel {
		n++
	}
	return n
}
