package admin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/rove-agents/rove/internal/fault"
)

// follower says what to do with the events of a stream.
type follower[T any] struct {
	// began, if set, is called at the event named first, and each at those named item.
	first, item string
	began       func()
	each        func(T) error
}

// follow reads a stream until the follower fails, ctx ends or the node ends it, and returns why.
func follow[T any](ctx context.Context, c *Client, name string, query url.Values, f follower[T]) error {
	r := request{method: http.MethodGet, path: root + name}
	cut := fault.Unreachable.New("the stream from %s broke off: the node has gone, or it was not read for %v", c.address, streamPatience)
	return c.exchange(ctx, r, query, func(response *http.Response) error {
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
			case event == f.first && f.began != nil:
				f.began()
			case event == f.item:
				var item T
				if json.Unmarshal(value, &item) != nil {
					return cut
				} else if err := f.each(item); err != nil {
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
