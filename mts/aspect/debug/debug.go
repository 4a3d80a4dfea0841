// Package debug has the aspects that make a node's transport misbehave or stand
// still on purpose. Agents still get each message once and in order.
package debug

import "github.com/rove-agents/rove/mts"

// Plugins returns the aspect types serialization, scramble and stepper. Every node has them.
func Plugins() []mts.Plugin[mts.Aspect] {
	return []mts.Plugin[mts.Aspect]{
		mts.NewPlugin("serialization", newSerialization),
		mts.NewPlugin("scramble", newScramble),
		mts.NewPlugin("stepper", newStepper),
	}
}
