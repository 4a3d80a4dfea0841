package mts

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/stage"
)

// sendQueue is the SendQueue stage, in which the Router runs too.
type sendQueue struct {
	mailbox stage.Mailbox
	waiting stage.Queue[*Envelope]
	prompt  bool
	station SendQueue // itself, with its aspects
	router  Router
}

func newSendQueue(t *Transport) *sendQueue {
	q := &sendQueue{prompt: t.aspect.Prompt, router: t.aspect.Router(router{})}
	q.station = t.aspect.SendQueue(q)
	t.cfg.Runtime.Spawn(q, &q.mailbox)
	return q
}

func (q *sendQueue) Enqueue(batch []*Envelope) {
	if q.prompt && q.mailbox.Enter() {
		defer q.mailbox.Leave()
		q.router.Route(batch)
		return
	}
	q.waiting.Add(batch...)
	q.mailbox.Wake()
}

func (q *sendQueue) Receive(actor.Context) { q.waiting.Drain(q.router.Route) }

// router is the Router. A channel finds its DestinationQueue when it opens.
type router struct{}

func (router) Route(batch []*Envelope) {
	for len(batch) > 0 {
		n := sameChannel(batch)
		batch[0].Channel.backlog.Load().dest.station.Dispatch(batch[:n])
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
