package watch

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/mts"
)

const (
	// stalledAfter is how long a channel makes no progress before that is trouble.
	stalledAfter = time.Second
	// silentAfter is longer than a sender waits between two probes.
	silentAfter = 2500 * time.Millisecond
)

// Channel is the mail from one agent to another whose fate is open.
type Channel struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Node is that of the far end.
	Node    string `json:"node"`
	Pending int    `json:"pending"`
	Bytes   int    `json:"bytes"`
	// Quiet is for how many seconds none of its messages has met its fate.
	Quiet float64 `json:"quietSeconds"`
	// Type is that of the oldest.
	Type    string `json:"type,omitempty"`
	Trouble Cause  `json:"trouble,omitempty"`
}

// troubles are those of channels, the most telling last.
var troubles = []Cause{"", Stalled, FullChannel, Database, Aspect, Unreachable, UnknownName, Stepper}

func worstFirst(a, b Channel) int {
	return cmp.Or(
		cmp.Compare(slices.Index(troubles, b.Trouble), slices.Index(troubles, a.Trouble)),
		cmp.Compare(b.Pending, a.Pending), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
}

// channels returns the worst of this node's sending ends.
func (o *Observer) channels(ends []mts.SendingEnd) (worst []Channel) {
	if len(ends) == 0 {
		return nil
	}
	stepper, members := o.stepper(), o.cfg.Members()
	for _, e := range ends {
		if mts.IsControl(e.From) || mts.IsControl(e.To) {
			continue
		}
		at, known := o.cfg.Host.Lookup(e.To)
		c := Channel{From: e.From, To: e.To, Node: at.Node, Pending: e.Messages, Bytes: e.Bytes, Quiet: e.Quiet.Seconds(), Type: e.Type}
		switch late := e.Quiet >= stalledAfter; {
		case e.Messages == 0:
		case e.Withheld && !e.Uncommitted && stepper.holds(e.To):
			c.Trouble = Stepper
		case e.Withheld && e.Uncommitted && late:
			c.Trouble = Database
		case e.Withheld && late:
			c.Trouble = Aspect
		case !known:
			c.Trouble = UnknownName
		case at.Incarnation != 0 && (!isLive(members, at.Node) || e.Silent >= silentAfter && at.Node != o.cfg.Node):
			c.Trouble = Unreachable
		case e.Full:
			c.Trouble = FullChannel
		case late:
			c.Trouble = Stalled
		}
		worst = keepBest(worst, c, maxListed, worstFirst)
	}
	return worst
}

func isLive(members []cluster.Member, node string) bool {
	return slices.ContainsFunc(members, func(m cluster.Member) bool { return m.Name == node && m.Status.Live() })
}

// stepperReport is the part of a stepper's report that says what it holds.
type stepperReport struct {
	All     bool     `json:"all"`
	Holding []string `json:"holding"`
	Except  []string `json:"except"`
}

// stepper goes by way of JSON, since a program may have its own aspect of that type.
func (o *Observer) stepper() (r stepperReport) {
	text, _ := json.Marshal(o.cfg.Stepper())
	_ = json.Unmarshal(text, &r) // another report holds nothing
	return r
}

func (r stepperReport) holds(receiver string) bool {
	return r.All && !slices.Contains(r.Except, receiver) || slices.Contains(r.Holding, receiver)
}
