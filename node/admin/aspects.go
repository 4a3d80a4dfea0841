package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

// Aspect is one in a node's configuration.
type Aspect struct {
	Node string `json:"node"`
	Type string `json:"type"`
	// Reports says whether it has a report.
	Reports bool `json:"reports"`
}

func aspects(_ context.Context, n *node.Node, _ url.Values) ([]Aspect, error) {
	list := []Aspect{}
	for _, a := range n.Aspects() {
		list = append(list, Aspect{n.Name(), a.Type, a.Report != nil})
	}
	return list, nil
}

func aspectRoute() route {
	return route{
		method: http.MethodGet, path: "aspects/{type}", id: "get-aspect-report", params: []parameter{nodeParam}, out: shapeOf[json.RawMessage](),
		summary: "The report of one of this node's aspects, or null if it has none",
		handle: func(_ context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
			for _, a := range n.Aspects() {
				if a.Type == r.PathValue("type") {
					return reportOf(a)
				}
			}
			return nil, lacks(n, "aspect", r.PathValue("type"))
		},
	}
}

func reportOf(a node.Aspect) (text json.RawMessage, err error) {
	if a.Report == nil {
		return nil, nil
	}
	if panicked := contained("aspect", a.Type, func() { text, err = codec.ToJSON(a.Report()) }); panicked != nil {
		return nil, panicked
	} else if err != nil {
		return nil, fmt.Errorf("the report of aspect %s: %w", a.Type, err)
	}
	return text, nil
}

// Aspects lists those of this one node, in their order.
func (c *Client) Aspects(ctx context.Context) ([]Aspect, error) {
	return get[[]Aspect](ctx, c, "aspects", nil)
}

// CallAspect calls a route that one of this node's aspects has added, such as
// "held?to=x", and decodes its JSON into out. With in it is a POST of that as JSON,
// and otherwise a GET. The empty route is the aspect's report. If the node has no
// such aspect, or the route does not find what was asked for, the error is
// society.ErrNotFound.
func (c *Client) CallAspect(ctx context.Context, aspect, route string, in, out any) error {
	path, query, _ := strings.Cut(route, "?")
	r := request{method: http.MethodGet, path: root + "aspects/" + url.PathEscape(aspect)}
	if route != "" {
		r.path += (&url.URL{Path: "/" + strings.TrimPrefix(path, "/")}).EscapedPath()
	}
	var err error
	if r.query, err = url.ParseQuery(query); err != nil {
		return fault.Invalid.New("cannot read the query of %.200q: %v", route, err)
	}
	if in != nil {
		r.method = http.MethodPost
		if r.body, err = marshal(in); err != nil {
			return err
		}
	}
	return c.call(ctx, r, out)
}
