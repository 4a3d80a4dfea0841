package admin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/watch"
)

// The API's description has the fields of these.
type (
	// Overview has each node's counts, queues and traffic, and the busiest agents.
	Overview = watch.Overview
	// Event is something that has happened in the society.
	Event = watch.Event
)

// Overview returns the society's. A node that is silent for 0.7 s is marked so.
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	return get[Overview](ctx, c, "overview", nil)
}

// Why is [node.Node.Why].
func (c *Client) Why(ctx context.Context, agent string) (node.Explanation, error) {
	return get[node.Explanation](ctx, c, "why", url.Values{"agent": {agent}})
}

// Events calls f with up to 1000 recent events, and then with each new one, until f
// fails, ctx ends or the node ends the stream. It returns why.
func (c *Client) Events(ctx context.Context, recent int, f func(Event) error) error {
	r := request{method: http.MethodGet, path: root + "events", query: url.Values{"recent": {strconv.Itoa(recent)}}}
	cut := fault.Unreachable.New("the events from %s broke off: the node has gone, or they were not read for %v", c.address, streamPatience)
	return c.exchange(ctx, r, r.query, func(response *http.Response) error {
		if response.Header.Get("Content-Type") != eventMedia {
			return c.decode(ctx, r, response, nil)
		}
		var event string
		for lines := bufio.NewScanner(response.Body); lines.Scan() && ctx.Err() == nil; {
			switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(": ")); {
			case string(field) == "event":
				event = string(value)
			case string(field) != "data":
			case event == eventEvent:
				var e Event
				if json.Unmarshal(value, &e) != nil {
					return cut
				} else if err := f(e); err != nil {
					return err
				}
			case event == endEvent:
				var why failure
				if json.Unmarshal(value, &why) == nil {
					return why.err()
				}
			}
		}
		return cmp.Or(ctx.Err(), cut)
	})
}
