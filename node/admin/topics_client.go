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
)

// Subscription is what [Client.Subscribe] is to receive.
type Subscription struct {
	Pattern string
	// Latest, unless it is 0, is as for [node.KeepLatest].
	Latest int
	// OnSubscribed, if set, is called once the subscription holds on every live node.
	OnSubscribed func()
}

// Subscribe calls f with each publication, until f fails, ctx ends or the node ends the
// stream, and returns why. A message is handled once the node has written it. The node
// cuts off a caller that has read nothing for 10 s while messages wait.
func (c *Client) Subscribe(ctx context.Context, s Subscription, f func(Received) error) error {
	r := request{method: http.MethodGet, path: root + "subscribe", query: url.Values{"pattern": {s.Pattern}}}
	if s.Latest != 0 {
		r.query.Set("latest", strconv.Itoa(s.Latest))
	}
	return c.exchange(ctx, r, r.query, func(response *http.Response) error {
		if response.Header.Get("Content-Type") != eventMedia {
			return c.decode(ctx, r, response, nil)
		}
		lines := bufio.NewScanner(response.Body)
		lines.Buffer(make([]byte, streamChunk), maxAnswer)
		var event string
		for lines.Scan() && ctx.Err() == nil {
			switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(": ")); {
			case string(field) == "event":
				event = string(value)
			case string(field) != "data":
			case event == subscribedEvent && s.OnSubscribed != nil:
				s.OnSubscribed()
			case event == messageEvent:
				var m Received
				if json.Unmarshal(value, &m) != nil {
					return c.errCut()
				} else if err := f(m); err != nil {
					return err
				}
			case event == endEvent:
				var why failure
				if json.Unmarshal(value, &why) == nil {
					return why.err()
				}
			}
		}
		return cmp.Or(ctx.Err(), c.errCut())
	})
}

func (c *Client) errCut() error {
	return fault.Unreachable.New("the subscription at %s broke off: the node has gone, or its messages were not read for %v", c.address, streamPatience)
}
