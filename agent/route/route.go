// Package route defines routes: names that forward what is sent to them, by a policy.
//
// A route is an agent, declared in a society file or with a node's SetRoute. It
// acknowledges a message only when its target has, so a target's failure returns to
// the sender, and so does a message with no valid target. Replies go to the sender.
package route

import "github.com/rove-agents/rove/agent"

// Kind is the kind of the agents that are routes.
const Kind = "rove/route"

// The attributes that [To] and [Key] set. They stay on the message.
const (
	ToAttribute  = "rove.to"
	KeyAttribute = "rove.key"
)

// To names a message's target, for [ByRecipient].
func To(target string) agent.SendOption { return agent.Attribute(ToAttribute, target) }

// Key gives a message its key, for [ByKey].
func Key(key string) agent.SendOption { return agent.Attribute(KeyAttribute, key) }

// Func chooses some of a route's targets for a message, for [ByFunc]. An error or a
// panic returns that message to its sender. The route waits while it runs, and several
// routes may call it at once.
type Func func(m Message, targets []string) ([]string, error)

// Message is what a [Func] is told. It has its own copy of all of it.
type Message struct {
	// Sender is where a reply goes.
	Sender     string
	Value      any
	Attributes map[string]string
}
