package agent

import (
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Audience is the receivers of a multicast. It is worked out at each send, from
// the white pages of the sender's node, and may include the sender.
type Audience hosting.Receivers

// Everyone is all the agents of the society, but no queue, route or pipeline.
func Everyone() Audience { return Audience(hosting.NewReceivers(hosting.Everyone, "")) }

// OnNode is those of [Everyone] that are on one node.
func OnNode(node string) Audience { return Audience(hosting.NewReceivers(hosting.OnNode, node)) }

// OfKind is the agents of one kind, on any node.
func OfKind(kind string) Audience { return Audience(hosting.NewReceivers(hosting.OfKind, kind)) }

// InGroup is the agents that have joined a group.
func InGroup(group string) Audience { return Audience(hosting.NewReceivers(hosting.InGroup, group)) }

// Multicast is [Context.Send] to each agent of an audience, and returns how many
// there are. The copies keep their places among the agent's other messages, and
// their payload crosses to each node once. A copy that its channel has no room for
// comes back as [Undeliverable], and the others go on. After an error none was sent.
func (c *Context) Multicast(to Audience, msg any, options ...SendOption) (int, error) {
	audience := hosting.AudienceOf(hosting.Receivers(to))
	if len(options) == 0 {
		return c.at().Multicast(audience, msg, nil)
	}
	return c.at().Multicast(audience, msg, sendOptions(hosting.SendOptions{}, options))
}

// Join puts the agent into a group, which is named as agents are, until it leaves
// or ends. Other nodes hear of it within moments; see [Context.Announce].
func (c *Context) Join(group string) error {
	return c.at().AddInterest(hosting.Interest{Sort: agentpb.Interest_GROUP, Name: group})
}

// Leave takes the agent out of a group. Copies that are on their way still arrive.
func (c *Context) Leave(group string) { c.at().DropInterest(agentpb.Interest_GROUP, group) }

// Announce asks for a [Response] once every live node knows the agent's groups,
// subscriptions and queues as they are now.
func (c *Context) Announce() (ID, error) {
	id, err := c.at().Announce()
	return ID(id), err
}
