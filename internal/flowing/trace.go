package flowing

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/flowpb"
)

const (
	// maxTrace bounds a trace id with those of its parents, and maxTrail an encoded trail.
	maxTrace, maxTrail = 512, 4 << 10
	elided             = "|…|"
)

// traceUnder returns the trace id of a flow that begins inside another, or outside any.
func traceUnder(parent, given string) (string, error) {
	own, absolute := strings.CutPrefix(given, "!")
	if own == "" {
		return "", fault.Invalid.New("a flow needs a trace id")
	}
	if err := CheckName("trace id", own); err != nil || absolute || parent == "" {
		return own, err
	}
	if len(parent)+1+len(own) <= maxTrace {
		return parent + "|" + own, nil
	}
	root, _, _ := strings.Cut(parent, "|")
	tail := strings.ToValidUTF8(own[:min(len(own), maxTrace-MaxName-len(elided))], "")
	return strings.ToValidUTF8(root[:min(len(root), MaxName)], "") + elided + tail, nil
}

// Descends reports whether a trace id is another, or that of a flow begun inside it.
func Descends(trace, from string) bool {
	rest, ok := strings.CutPrefix(trace, from)
	return ok && (rest == "" || rest[0] == '|')
}

// extendTrail returns a copy of a trail with one more hop, and without the oldest if it is full.
func extendTrail(trail []byte, hop *flowpb.Hop) []byte {
	added, _ := proto.Marshal(&flowpb.Trail{Hops: []*flowpb.Hop{hop}}) // its names are valid text
	for len(trail)+len(added) > maxTrail && len(trail) > 0 {
		_, _, n := protowire.ConsumeField(trail)
		if n < 0 {
			n = len(trail)
		}
		trail = trail[n:]
	}
	return slices.Concat(trail, added)
}

// Trail returns the latest hops that led to an envelope, oldest first.
func Trail(e *flowpb.Envelope) []*flowpb.Hop {
	trail := new(flowpb.Trail)
	_ = proto.Unmarshal(e.GetTrail(), trail) // what can be read of it is still of use
	return trail.GetHops()
}
