package admin

import (
	"context"
	"encoding/json"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

// Multicast is a message in JSON for many agents. Exactly one of its first four
// fields says which.
type Multicast struct {
	Everyone bool   `json:"everyone,omitempty"`
	Node     string `json:"node,omitempty"`
	Kind     string `json:"kind,omitempty"`
	Group    string `json:"group,omitempty"`
	// The rest are as in a [Message].
	Type      string          `json:"type"`
	Body      json.RawMessage `json:"body,omitempty"`
	Encrypted bool            `json:"encrypted,omitempty"`
}

type copies struct {
	Copies int `json:"copies"`
}

func (m Multicast) audience() (to agent.Audience, err error) {
	given := 0
	take := func(is bool, audience agent.Audience) {
		if is {
			to, given = audience, given+1
		}
	}
	take(m.Everyone, agent.Everyone())
	take(m.Node != "", agent.OnNode(m.Node))
	take(m.Kind != "", agent.OfKind(m.Kind))
	take(m.Group != "", agent.InGroup(m.Group))
	if given != 1 {
		return to, fault.Invalid.New("a multicast needs exactly one of everyone, node, kind and group")
	}
	return to, nil
}

func multicast(ctx context.Context, n *node.Node, m Multicast) (copies, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	to, err := m.audience()
	if err != nil {
		return copies{}, err
	}
	if err := n.Sync(ctx); err != nil {
		return copies{}, err
	}
	receivers, err := n.Audience(to)
	if err != nil {
		return copies{}, err
	}
	var sample string // whose kind may settle a short name, if all have the same
	if len(receivers) > 0 && m.Kind != "" {
		sample = receivers[0]
	}
	msg, err := n.ParseMessage(sample, m.Type, m.Body)
	if err != nil {
		return copies{}, err
	}
	sent, err := n.Multicast(ctx, to, msg, sendOptions(m.Encrypted)...)
	return copies{sent}, err
}

func sendOptions(encrypted bool) []agent.SendOption {
	if encrypted {
		return []agent.SendOption{agent.Encrypted()}
	}
	return nil
}

// Multicast queues a copy for each agent of the audience, and returns how many
// there are. One that is not handled becomes a dead letter of this node.
func (c *Client) Multicast(ctx context.Context, m Multicast) (int, error) {
	if err := checkJSON("the message", m.Body); err != nil {
		return 0, err
	}
	out, err := post[copies](ctx, c, "multicast", m)
	return out.Copies, err
}
