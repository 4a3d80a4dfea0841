package mts

import "slices"

// Aspect wraps stations. Each function that is set gets a station as it is
// created, and again whenever the node's aspects change, and returns what stands in
// its place; the rest cost nothing.
// Wrappers are called concurrently, for different agents and for one.
//
// Of a node's aspects the first is innermost on the sending side and outermost
// on the receiving side, so that receiving undoes sending in reverse.
type Aspect struct {
	// Pace is that of its wrappers from the SendQueue to the DestinationLink. The
	// others never wait: a SendLink runs in its agent's handler, and the receiving
	// side in a link's reader. Only a DestinationLink waits for its receiver alone:
	// the three before it run in a stage that many senders share.
	Pace Pace

	SendLink         func(sender Agent, next SendLink) SendLink
	SendQueue        func(next SendQueue) SendQueue
	Router           func(next Router) Router
	DestinationQueue func(receiver string, next DestinationQueue) DestinationQueue
	DestinationLink  func(receiver, node, link string, next DestinationLink) DestinationLink
	MessageDeliverer func(next MessageDeliverer) MessageDeliverer
	ReceiveLink      func(receiver Agent, next ReceiveLink) ReceiveLink
	NameSupport      func(next NameSupport) NameSupport
	// Stream wraps the bytes of links' connections.
	Stream *Stream
	// Failed is told of each message that returns to a sender on this node. It must
	// not block, or call a station or the registry; of the agent, only Name and [Keep].
	Failed func(sender Agent, e *Envelope, err error)
	// Limits adjusts the transport's, for as long as the aspect is there.
	Limits func(*Limits)

	// Report, if set, returns what the aspect has to show, as a value for
	// encoding/json.
	Report func() any
	// Close, if set, is called when the aspect is removed or its node ends. It must
	// pass on any messages that it holds, and those that still reach its wrappers.
	Close func()
}

// SendLinkFunc is a function as a [SendLink].
type SendLinkFunc func(*Envelope) error

// Send calls f.
func (f SendLinkFunc) Send(e *Envelope) error { return f(e) }

// BatchFunc is a function as a [SendQueue], a [Router] or a [DestinationQueue].
type BatchFunc func([]*Envelope)

// Enqueue calls f.
func (f BatchFunc) Enqueue(batch []*Envelope) { f(batch) }

// Route calls f.
func (f BatchFunc) Route(batch []*Envelope) { f(batch) }

// Dispatch calls f.
func (f BatchFunc) Dispatch(batch []*Envelope) { f(batch) }

// FrameFunc is a function as a [MessageDeliverer] or a [ReceiveLink].
type FrameFunc func(*Frame)

// Deliver calls f.
func (f FrameFunc) Deliver(frame *Frame) { f(frame) }

// Receive calls f.
func (f FrameFunc) Receive(frame *Frame) { f(frame) }

// Forwarding returns next with forward in place of its Forward.
func Forwarding(next DestinationLink, forward func(*Frame)) DestinationLink {
	return forwarding{next, forward}
}

type forwarding struct {
	DestinationLink
	forward func(*Frame)
}

func (l forwarding) Forward(f *Frame) { l.forward(f) }

// NameSupportFunc is a function as a [NameSupport].
type NameSupportFunc func(name string) (Location, bool)

// Lookup calls f.
func (f NameSupportFunc) Lookup(name string) (Location, bool) { return f(name) }

// The first three wrappers run in the SendQueue's stage, and the fourth in the
// DestinationQueue's.
func (a Aspect) wrapsQueue() bool {
	return a.SendQueue != nil || a.Router != nil || a.DestinationQueue != nil
}
func (a Aspect) wrapsDestination() bool { return a.DestinationLink != nil }

func (a Aspect) seesEnvelopes() bool {
	return a.SendLink != nil || a.wrapsQueue() || a.wrapsDestination() || a.MessageDeliverer != nil || a.ReceiveLink != nil ||
		a.Failed != nil
}

// slowest returns the pace of a stage, given which aspects wrap it.
func slowest(aspects []Aspect, wraps func(Aspect) bool) Pace {
	pace := Prompt
	for _, a := range aspects {
		if wraps(a) {
			pace = min(pace, a.Pace)
		}
	}
	return pace
}

// weave combines aspects into one, in which every function is set.
func weave(aspects []Aspect) Aspect {
	reversed := slices.Clone(aspects)
	slices.Reverse(reversed)
	return Aspect{
		SendLink:         chainNamed(aspects, func(a Aspect) func(Agent, SendLink) SendLink { return a.SendLink }),
		SendQueue:        chain(aspects, func(a Aspect) func(SendQueue) SendQueue { return a.SendQueue }),
		Router:           chain(aspects, func(a Aspect) func(Router) Router { return a.Router }),
		DestinationQueue: chainNamed(aspects, func(a Aspect) func(string, DestinationQueue) DestinationQueue { return a.DestinationQueue }),
		MessageDeliverer: chain(reversed, func(a Aspect) func(MessageDeliverer) MessageDeliverer { return a.MessageDeliverer }),
		ReceiveLink:      chainNamed(reversed, func(a Aspect) func(Agent, ReceiveLink) ReceiveLink { return a.ReceiveLink }),
		NameSupport:      chain(aspects, func(a Aspect) func(NameSupport) NameSupport { return a.NameSupport }),
		Failed: func(sender Agent, e *Envelope, err error) {
			for _, a := range aspects {
				if a.Failed != nil {
					a.Failed(sender, e, err)
				}
			}
		},
		DestinationLink: func(receiver, node, link string, station DestinationLink) DestinationLink {
			for _, a := range aspects {
				if a.DestinationLink != nil {
					station = a.DestinationLink(receiver, node, link, station)
				}
			}
			return station
		},
	}
}

func chain[S any](aspects []Aspect, hook func(Aspect) func(S) S) func(S) S {
	return func(station S) S {
		for _, a := range aspects {
			if wrap := hook(a); wrap != nil {
				station = wrap(station)
			}
		}
		return station
	}
}

func chainNamed[N, S any](aspects []Aspect, hook func(Aspect) func(N, S) S) func(N, S) S {
	return func(name N, station S) S {
		for _, a := range aspects {
			if wrap := hook(a); wrap != nil {
				station = wrap(name, station)
			}
		}
		return station
	}
}
