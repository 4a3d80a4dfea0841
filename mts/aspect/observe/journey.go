package observe

import (
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

// station counts the stations in the order in which a message meets them.
type station int

const (
	atSendLink station = iota
	atSendQueue
	atRouter
	atDestinationQueue
	atDestinationLink
	atMessageDeliverer
	atReceiveLink
	stations
)

func (s station) String() string {
	return [stations]string{"SendLink", "SendQueue", "Router", "DestinationQueue", "DestinationLink", "MessageDeliverer", "ReceiveLink"}[s]
}

// between returns an aspect that calls see as messages reach each station from the
// SendQueue to the MessageDeliverer. Only the DestinationLink has a link's type.
func between(see func(at station, link string, batch []*mts.Envelope)) mts.Aspect {
	batches := func(at station, next func([]*mts.Envelope)) mts.BatchFunc {
		return func(batch []*mts.Envelope) { see(at, "", batch); next(batch) }
	}
	frames := func(at station, link string, next func(*mts.Frame)) mts.FrameFunc {
		return func(f *mts.Frame) { see(at, link, f.Envelopes); next(f) }
	}
	return mts.Aspect{
		Pace:      mts.Prompt,
		SendQueue: func(next mts.SendQueue) mts.SendQueue { return batches(atSendQueue, next.Enqueue) },
		Router:    func(next mts.Router) mts.Router { return batches(atRouter, next.Route) },
		DestinationQueue: func(_ string, next mts.DestinationQueue) mts.DestinationQueue {
			return batches(atDestinationQueue, next.Dispatch)
		},
		DestinationLink: func(_, _, link string, next mts.DestinationLink) mts.DestinationLink {
			return mts.Forwarding(next, frames(atDestinationLink, link, next.Forward))
		},
		MessageDeliverer: func(next mts.MessageDeliverer) mts.MessageDeliverer {
			return frames(atMessageDeliverer, "", next.Deliver)
		},
	}
}

const (
	// journeyKey names a local attribute, and the one in which the sending side's
	// times travel: journeyVersion, and then Unix nanoseconds for each station.
	journeyKey     = "rove/message-trace"
	journeyVersion = "1"
)

// journey is when a message first reached each station, or 0 if that was not seen.
type journey [stations]atomic.Int64

func journeyOf(e *mts.Envelope) *journey {
	j, _ := e.Local(journeyKey).(*journey)
	return j
}

// reach reports whether it is for the first time.
func (j *journey) reach(at station) bool { return j[at].CompareAndSwap(0, time.Now().UnixNano()) }

func (j *journey) encode() string {
	text := []byte(journeyVersion)
	for at := range atMessageDeliverer {
		text = strconv.AppendInt(append(text, ' '), j[at].Load(), 10)
	}
	return string(text)
}

// parseJourney returns nil for text that it cannot read, as that of a newer version.
func parseJourney(text string) *journey {
	words := strings.SplitN(text, " ", int(atMessageDeliverer)+1)
	if len(words) != int(atMessageDeliverer)+1 || words[0] != journeyVersion {
		return nil
	}
	j := new(journey)
	for at, word := range words[1:] {
		nanos, err := strconv.ParseInt(word, 10, 64)
		if err != nil || nanos < 0 {
			return nil
		}
		j[at].Store(nanos)
	}
	return j
}
