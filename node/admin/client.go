package admin

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/rove-agents/rove/internal/fault"
)

// Ready returns nil if the node has started. It needs no secret.
func (c *Client) Ready(ctx context.Context) error {
	var answer string
	return c.call(ctx, request{method: http.MethodGet, path: readyPath}, &answer)
}

// View returns what the node knows, without waiting for any other.
func (c *Client) View(ctx context.Context) (View, error) {
	return get[View](ctx, c, "node", url.Values{})
}

// Members lists the nodes by name, with all that was done before the call.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	return get[[]Member](ctx, c, "members", url.Values{})
}

// Agents lists the names that begin with prefix, with all that was done before the call.
func (c *Client) Agents(ctx context.Context, prefix string) ([]Agent, error) {
	return get[[]Agent](ctx, c, "agents", url.Values{"prefix": {prefix}})
}

// Inspect returns an agent's state as JSON.
func (c *Client) Inspect(ctx context.Context, agent string) (json.RawMessage, error) {
	return get[json.RawMessage](ctx, c, "inspect", url.Values{"agent": {agent}})
}

// Status returns that of this one node.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, "status", url.Values{})
}

// DeadLetters lists those of this one node, oldest first.
func (c *Client) DeadLetters(ctx context.Context) ([]DeadLetter, error) {
	return get[[]DeadLetter](ctx, c, "dead-letters", url.Values{})
}

// Resend queues dead letters of this one node again. It returns how many, which
// leaves out those that are no longer listed or were too large to keep.
func (c *Client) Resend(ctx context.Context, ids ...uint64) (int, error) {
	out, err := post[resent](ctx, c, "resend", resendOrder{ids})
	return out.Sent, err
}

// Send returns once the message has been handled. After a time-out it may have been.
func (c *Client) Send(ctx context.Context, m Message) error {
	if err := checkJSON("the message", m.Body); err != nil {
		return err
	}
	return c.order(ctx, "send", m)
}

// Ask returns the agent's reply, as encoding/json or protojson writes it.
func (c *Client) Ask(ctx context.Context, m Message) (json.RawMessage, error) {
	if err := checkJSON("the message", m.Body); err != nil {
		return nil, err
	}
	return post[json.RawMessage](ctx, c, "ask", m)
}

// Spawn returns once the agent runs, and its home has stored the declaration.
func (c *Client) Spawn(ctx context.Context, d Declaration) error {
	if err := checkJSON("params", d.Params); err != nil {
		return err
	}
	return c.order(ctx, "spawn", d)
}

// Stop returns once the agent has stopped, and is no longer declared.
func (c *Client) Stop(ctx context.Context, agent string) error {
	return c.order(ctx, "stop", agentOrder{agent})
}

// Restart returns once the agent has been restored, in place, from its snapshot.
func (c *Client) Restart(ctx context.Context, agent string) error {
	return c.order(ctx, "restart", agentOrder{agent})
}

// Move returns once the agent runs on the node.
func (c *Client) Move(ctx context.Context, agent, node string) error {
	return c.order(ctx, "move", moveOrder{agent, node})
}

// Drain returns once the node has moved its agents away and shut down.
func (c *Client) Drain(ctx context.Context, node string) error {
	return c.order(ctx, "drain", nodeOrder{node})
}

// Forget declares that a node will not return, so that its agents start elsewhere.
func (c *Client) Forget(ctx context.Context, node string) error {
	return c.order(ctx, "forget", nodeOrder{node})
}

// Rebalance moves declared agents home and evens out the rest. It returns the
// moves that it tried; that some failed is no error.
func (c *Client) Rebalance(ctx context.Context) ([]Relocation, error) {
	return post[[]Relocation](ctx, c, "rebalance", nothing{})
}

func checkJSON(what string, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return fault.Invalid.New("%s is not JSON: %v", what, err)
	}
	return nil
}
