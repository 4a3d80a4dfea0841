package debug

import (
	"sync/atomic"

	"github.com/rove-agents/rove/mts"
)

type serializationReport struct {
	// Encoded counts messages, repetitions included.
	Encoded uint64 `json:"encoded"`
}

// newSerialization gives a receiver on the sender's node what one on another would
// get. What cannot be encoded or read fails there, and so returns to its sender.
func newSerialization(_ struct{}, env mts.Env) (mts.Aspect, error) {
	var encoded atomic.Uint64
	return mts.Aspect{
		Pace: mts.Computes,
		DestinationLink: func(receiver, node, _ string, next mts.DestinationLink) mts.DestinationLink {
			if node != env.Node || mts.IsControl(receiver) {
				return next
			}
			return mts.Forwarding(next, func(f *mts.Frame) {
				copied := *f
				copied.Envelopes = make([]*mts.Envelope, len(f.Envelopes))
				for i, e := range f.Envelopes {
					copied.Envelopes[i] = e.Encoded()
				}
				encoded.Add(uint64(len(f.Envelopes)))
				next.Forward(&copied)
			})
		},
		Report: func() any { return serializationReport{encoded.Load()} },
	}, nil
}
