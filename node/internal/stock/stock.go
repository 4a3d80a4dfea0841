// Package stock has the kinds of agent that every command-line program gets.
package stock

import (
	"fmt"
	"strings"

	"github.com/rove-agents/rove/agent"
)

// SummarizeType is the wire name of the request that a [Kind] with a summary
// answers with a [Summary].
//
// Like every wire name here it has no dot, so it cannot be a user's
// "package.Type", and no short type name is ever taken for the end of it.
const SummarizeType = "rove/summarize"

type summarize struct{}

// Summary is what an agent has to say about its run.
type Summary struct {
	Text string `json:"text"`
	// Fault is what the agent found wrong, if anything.
	Fault string `json:"fault,omitempty"`
}

// Kind is a stock kind.
type Kind struct {
	agent.Kind
	// Summarizes is set if its agents answer [SummarizeType].
	Summarizes bool
	// Judges is set if a run has failed without that answer.
	Judges bool
}

// Kinds returns the stock kinds, in the order in which their summaries are shown.
func Kinds() []Kind {
	ask, summary := agent.Named(SummarizeType, summarize{}), agent.Named("rove/summary", Summary{})
	tick, report := agent.Named("rove/tick", tick{}), agent.Named("rove/report", report{})
	probe := agent.Named("rove/probe", probe{})
	stream := []any{
		ask, summary, tick, report,
		agent.Named("rove/numbered", numbered{}), agent.Named("rove/halt", halt{}), agent.Named("rove/halted", halted{}),
	}
	return []Kind{
		{Kind: agent.NewKind[echo]("echo")},
		{Kind: agent.NewKind[ping]("ping", ask, summary, report, probe, agent.Named("rove/probe-due", probeDue{})), Summarizes: true},
		{Kind: agent.NewKind[mesh]("mesh", ask, summary, tick, report, probe, agent.Named("rove/round", round{})), Summarizes: true},
		{Kind: agent.NewKind[streamer]("streamer", stream...)},
		{Kind: agent.NewKind[tourist]("tourist", stream...), Summarizes: true, Judges: true},
	}
}

// The timers' messages: to take the next step, and to print a line.
type (
	tick   struct{}
	report struct{}
)

// filler pads a message. It is text, since that is sent without a copy.
func filler(size uint32) string { return strings.Repeat("x", int(size)) }

// say prints a result. A closed standard output is no fault of the agent's.
func say(line string) { _, _ = fmt.Println(line) }
