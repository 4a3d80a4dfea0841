package observe

import (
	"time"

	"github.com/rove-agents/rove/mts"
)

// Event is a message as a [Watcher] is told of it.
type Event struct {
	Time time.Time `json:"time"`
	From string    `json:"from"`
	To   string    `json:"to"`
	// Seq is its number in the channel from the one to the other.
	Seq   uint64 `json:"seq"`
	Type  string `json:"type"`
	Bytes int    `json:"bytes"`

	envelope *mts.Envelope
}

// Message returns the message, which must not be changed, or why this node cannot read it.
func (e Event) Message() (any, error) { return e.envelope.Payload.Value() }

// Attribute returns one of the message's attributes, or "".
func (e Event) Attribute(key string) string { return e.envelope.Attribute(key) }

// Watcher has callbacks for the messages of a node's agents. Either may be nil.
// They are called concurrently, from handlers and from links' readers, and must not wait.
type Watcher struct {
	// Sent is called when the transport has accepted a message, which a receiver
	// on the same node may have had by then.
	Sent func(Event)
	// Received is called when a message first reaches its receiver on this node,
	// before it is handled. Over a link that reorders, so are the calls.
	Received func(Event)
}

// Aspect returns the watcher as an aspect, for node.WithAspects.
func (w Watcher) Aspect() mts.Aspect {
	a := mts.Aspect{Pace: mts.Prompt}
	if w.Sent != nil {
		a.SendLink = w.sendLink
	}
	if w.Received != nil {
		a.ReceiveLink = w.receiveLink
	}
	return a
}

func eventOf(e *mts.Envelope, at time.Time) Event {
	return Event{at, e.Channel.From, e.Channel.To, e.Seq, e.Payload.Type(), e.Size(), e}
}

func (w Watcher) sendLink(sender mts.Agent, next mts.SendLink) mts.SendLink {
	if sender.Control() {
		return next
	}
	return mts.SendLinkFunc(func(e *mts.Envelope) error {
		began := time.Now()
		err := next.Send(e)
		if err == nil {
			w.Sent(eventOf(e, began))
		}
		return err
	})
}

func (w Watcher) receiveLink(receiver mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
	if receiver.Control() {
		return next
	}
	return onArrival(next, func(fresh []*mts.Envelope) {
		now := time.Now()
		for _, e := range fresh {
			w.Received(eventOf(e, now))
		}
	})
}
