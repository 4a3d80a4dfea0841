package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/flowpb"
)

// FlowStatus says where a flow, or one of its messages, stands.
type FlowStatus string

// A message has one of the first five, and a flow one of the last five.
const (
	FlowReady    FlowStatus = "ready"
	FlowDelayed  FlowStatus = "delayed"
	FlowInFlight FlowStatus = "in flight"
	FlowHeld     FlowStatus = "in memory" // it is non-persistent, and waits or runs
	FlowDead     FlowStatus = "dead"      // of a flow: all its messages are
	FlowUnderWay FlowStatus = "under way"
	FlowFinished FlowStatus = "finished" // or stashed
	FlowFailed   FlowStatus = "failed"   // its last message was purged, or is among a node's dead letters
	FlowUnknown  FlowStatus = "unknown"  // nothing of it is left, or the database could not be read
)

// FlowTrace is where a flow has been, and where it is.
type FlowTrace struct {
	Status FlowStatus
	// Hops is sorted by the nodes' clocks.
	Hops     []FlowHop
	Messages []FlowMessage
	// More says that it has over 1,000 stored messages, and the rest are left out.
	More bool
}

// FlowHop is one attempt at a stage or, with no Stage, an initiation.
type FlowHop struct {
	// Trace is empty if only the trail of a later message tells of the hop.
	Trace, Stage, Node string
	Began              time.Time
	Took               time.Duration
	// Failure is the first line of its error.
	Failure string
}

// FlowMessage is a message that a flow has now. One that is [FlowHeld] has only its Trace, Node and Age.
type FlowMessage struct {
	Stage  string
	Status FlowStatus
	QueuedMessage
}

// TraceFlow finds a flow, and those begun inside it, by its trace id. Each node remembers
// its last 32,768 attempts until it ends, and reports 1,000 for a flow. A stored message
// also carries the latest hops that led to it, which outlive their nodes. It takes
// time in proportion to all stored messages, and the flow may move on meanwhile.
//
// The error names the database, or the nodes that did not answer in three seconds.
// What the others gave is still returned.
func (n *Node) TraceFlow(ctx context.Context, traceID string) (FlowTrace, error) {
	if err := checkTrace(traceID); err != nil || traceID == "" {
		return FlowTrace{}, cmp.Or(err, fault.Invalid.New("the trace id is empty"))
	}
	// The rows come first, so that a flow that has none has left its hops.
	rows, more, unread := n.flows.Rows(ctx, traceID)
	reports, silent := n.flowReports(ctx, traceID)
	t, hops := FlowTrace{More: more}, hopSet{}
	for _, row := range rows {
		status := [...]FlowStatus{FlowReady, FlowDelayed, FlowInFlight, FlowDead}[row.State]
		t.Messages = append(t.Messages, FlowMessage{row.Stage, status, queuedOf(row)})
		hops.add(flowing.Trail(row.Envelope))
	}
	for _, r := range reports {
		hops.add(r.GetHops())
		for _, h := range r.GetHeld() {
			held := QueuedMessage{Trace: h.GetTrace(), Node: r.node, Age: max(0, time.Since(time.Unix(0, h.GetBegan())))}
			t.Messages = append(t.Messages, FlowMessage{h.GetStage(), FlowHeld, held})
		}
	}
	t.Hops = hops.sorted()
	t.Status = t.status(unread == nil)
	return t, errors.Join(unread, silent)
}

func checkTrace(id string) error {
	if len(id) > sqlqueue.MaxName || !utf8.ValidString(id) || strings.Contains(id, "\x00") {
		return fault.Invalid.New("%.40q is no trace id, which is text of up to %d bytes", id, sqlqueue.MaxName)
	}
	return nil
}

func (t *FlowTrace) status(allRead bool) FlowStatus {
	switch {
	case slices.ContainsFunc(t.Messages, func(m FlowMessage) bool { return m.Status != FlowDead }):
		return FlowUnderWay
	case len(t.Messages) > 0:
		return FlowDead
	case len(t.Hops) == 0 || !allRead:
		return FlowUnknown
	case t.Hops[len(t.Hops)-1].Failure != "":
		return FlowFailed
	}
	return FlowFinished
}

// hopSet merges trails with the nodes' histories. Of two accounts of one attempt, the later stays.
type hopSet map[hopKey]placedHop

type hopKey struct {
	id          uint64
	stage, node string
	// An envelope may fail many times, but only one attempt commits.
	failedAt int64
}

type placedHop struct {
	FlowHop
	place int // orders those that a clock cannot
}

func (s hopSet) add(hops []*flowpb.Hop) {
	for _, h := range hops {
		key := hopKey{id: h.GetId(), stage: h.GetStage(), node: h.GetNode()}
		if h.GetFailure() != "" {
			key.failedAt = h.GetBegan()
		}
		old, known := s[key]
		if !known {
			old.place = len(s)
		}
		s[key] = placedHop{FlowHop{h.GetTrace(), h.GetStage(), h.GetNode(), time.Unix(0, h.GetBegan()), time.Duration(h.GetTook()), h.GetFailure()}, old.place}
	}
}

func (s hopSet) sorted() (hops []FlowHop) {
	for _, h := range slices.SortedFunc(maps.Values(s), func(a, b placedHop) int { return cmp.Or(a.Began.Compare(b.Began), a.place-b.place) }) {
		hops = append(hops, h.FlowHop)
	}
	return hops
}
