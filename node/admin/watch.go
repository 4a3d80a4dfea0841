package admin

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/watch"
)

const (
	// A page of agents has defaultPage, unless up to maxPage are asked for.
	defaultPage, maxPage = 100, 1000
	// keepAlive is how long a stream of events stays silent.
	keepAlive = 15 * time.Second
)

// The events of the stream of that name, which also has [endEvent].
const (
	readyEvent = "ready"
	eventEvent = "event"
)

func watchRoutes() []route {
	agent := parameter{name: "agent", typ: "string", help: "Its name.", required: true}
	return []route{
		query("overview", "Each node's counts, queues and traffic, and the busiest agents; a node that is silent for 0.7 s is named", overview),
		query("search", "A page of the white pages, by name, without waiting for other nodes", search,
			parameter{name: "text", typ: "string", help: "A part of the name, in any case."},
			parameter{name: "on", typ: "string", help: "A node."},
			parameter{name: "kind", typ: "string", help: "A kind."},
			parameter{name: "limit", typ: "integer", help: "From 1 to 1000; 100 by default."},
			parameter{name: "after", typ: "string", help: "The page before's next."}),
		query("details", "An agent's mailbox, channels, timers and moves, without waiting for its handler", details, agent),
		query("why", "What an agent is waiting for, down to the root cause", why, agent),
		{
			method: http.MethodGet, path: "events", id: "events",
			summary: "Server-sent events: ready, event for each thing that happens in the society, and end with a failure",
			params:  []parameter{{name: "recent", typ: "integer", help: "How many past events come first, up to 1000."}},
			out:     shape{media: eventMedia, of: reflect.TypeFor[watch.Event]()}, handle: events,
		},
	}
}

func overview(ctx context.Context, n *node.Node, _ url.Values) (watch.Overview, error) {
	return inside.Of(n).Observer.Overview(ctx), nil
}

func search(_ context.Context, n *node.Node, q url.Values) (watch.Matches, error) {
	limit, err := numberIn(q, "limit", defaultPage, 1, maxPage)
	if err != nil {
		return watch.Matches{}, err
	}
	return inside.Of(n).Observer.Search(watch.Query{Text: q.Get("text"), Node: q.Get("on"), Kind: q.Get("kind"), After: q.Get("after"), Limit: limit}), nil
}

func details(ctx context.Context, n *node.Node, q url.Values) (watch.Details, error) {
	return inside.Of(n).Observer.Details(ctx, q.Get("agent"))
}

func why(ctx context.Context, n *node.Node, q url.Values) (node.Explanation, error) {
	return n.Why(ctx, q.Get("agent"))
}

func events(ctx context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
	recent, err := numberIn(r.URL.Query(), "recent", 0, 0, watch.MaxRecent)
	if err != nil {
		return nil, err
	}
	s := stream{node: n}
	s.deadline, _ = ctx.Deadline()
	s.source = func(ctx context.Context, send sendFunc) error {
		var wrote time.Time
		return inside.Of(n).Observer.Follow(ctx, recent, func(events []watch.Event) (err error) {
			switch {
			case wrote.IsZero():
				err = send(readyEvent, nothing{})
			case len(events) > 0:
			case time.Since(wrote) < keepAlive:
				return nil
			default:
				err = send("", nil)
			}
			for i := 0; i < len(events) && err == nil; i++ {
				err = send(eventEvent, events[i])
			}
			wrote = time.Now()
			return err
		})
	}
	return s, nil
}
