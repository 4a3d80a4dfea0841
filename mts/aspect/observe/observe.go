// Package observe has the aspects that show what a node's transport does, and
// change nothing about how messages arrive. None of them makes a station wait:
// what they write goes through a bounded queue, and what does not fit is counted.
package observe

import (
	"strings"

	"github.com/rove-agents/rove/mts"
)

// Plugins returns the aspect types agent-status, statistics,
// delivery-verification, send-time, message-trace, trace, forward-log, stub-dumper
// and watcher. Every node has them.
func Plugins() []mts.Plugin[mts.Aspect] {
	return []mts.Plugin[mts.Aspect]{
		mts.NewPlugin("agent-status", newAgentStatus),
		mts.NewPlugin("statistics", newStatistics),
		mts.NewPlugin("delivery-verification", newVerification),
		mts.NewPlugin("send-time", newSendTime),
		mts.NewPlugin("message-trace", newMessageTrace),
		mts.NewPlugin("trace", newTrace),
		mts.NewPlugin("forward-log", newForwardLog),
		mts.NewPlugin("stub-dumper", newStubDumper),
		mts.NewPlugin("watcher", newEventStream),
	}
}

// maxListed bounds a list in a report, and the lines that one look at a node logs.
const maxListed = 100

// concerns reports whether a name at either end of a channel begins with prefix.
// The nodes' control agents count only if the prefix asks for them.
func concerns(prefix, from, to string) bool {
	if mts.IsControl(from) || mts.IsControl(to) {
		if !mts.IsControl(prefix) {
			return false
		}
	}
	return strings.HasPrefix(from, prefix) || strings.HasPrefix(to, prefix)
}

// shortened returns at most about limit bytes of text, and does not keep the rest alive.
func shortened(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
