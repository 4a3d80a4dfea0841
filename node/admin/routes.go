package admin

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/suggest"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/tracing"
	"github.com/rove-agents/rove/society"
)

// The media types of bodies. The server reads a body alike whichever is named.
const (
	jsonMedia  = "application/json"
	patchMedia = "application/merge-patch+json"
	fileMedia  = "application/octet-stream"
)

// route is one operation. The server and the OpenAPI description are both made from these.
type route struct {
	method string
	path   string // below root, as a pattern of [http.ServeMux]
	// id names it in generated clients.
	id, summary string
	params      []parameter
	in, out     shape
	// tagged operations answer with an ETag. All but GET also take If-Match.
	tagged, creates bool
	traffic         traffic
	handle          handler
}

// shape describes a body. The zero shape is none.
type shape struct {
	media string
	of    reflect.Type
	// attributes, if set, is the type of configured object that the body is, or holds.
	attributes society.Type
}

func shapeOf[T any]() shape { return shape{media: jsonMedia, of: reflect.TypeFor[T]()} }

// parameter is one of a query.
type parameter struct {
	name, typ, help string
	required        bool
}

var timeoutParam = parameter{name: "timeout", typ: "string", help: "How long the node may take, such as 2s."}

func routes() []route {
	return append([]route{
		query("node", "The node's name and the members that it knows, without waiting for others", view),
		query("members", "The nodes", members),
		query("agents", "The white pages", agents, parameter{name: "prefix", typ: "string", help: "The beginning of the names."}),
		query("inspect", "An agent's state", inspect, parameter{name: "agent", typ: "string", help: "Its name.", required: true}),
		query("status", "What this node is doing and holding", status, nodeParam),
		query("links", "How this node reaches each peer, once idle links have had a moment to connect", links, nodeParam),
		query("aspects", "This node's aspects, in their order", aspects, nodeParam),
		aspectRoute(),
		query("pipelines", "The pipelines, with each stage's rate and backlog", pipelines, parameter{name: "pipeline", typ: "string", help: "A pipeline's name."}),
		deadLettersRoute(),
		query("openapi.json", "This description", describe),
		order("send", "Send a message, and wait until it is handled", send).as(keyed),
		order("ask", "Send a message, and return the reply", ask).as(keyed),
		order("multicast", "Queue a message for many agents", multicast).as(limited),
		order("spawn", "Start and declare an agent", spawn),
		order("move", "Move an agent", move),
		order("stop", "Stop an agent, and end its declaration", stop),
		order("restart", "Restore an agent in place from its snapshot", restart),
		order("drain", "Move a node's agents away, and shut it down", drain),
		order("forget", "Give up on a node that has failed or left", forget),
		order("rebalance", "Move declared agents home, and even out the rest", rebalance),
		order("rotate", "Replace the society's secret on all nodes", rotate),
		order("resend", "Send dead letters of this node again", resend, nodeParam),
	}, slices.Concat(watchRoutes(), queueRoutes(), takeRoutes(), flowRoutes(), routingRoutes(), societyRoutes(), treeRoutes(), topicRoutes())...)
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	s.mountConsole(mux)
	mux.HandleFunc("GET "+readyPath, s.ready)
	mux.Handle("GET "+healthPath, &health{server: s})
	mux.HandleFunc("GET "+metricsPath, s.metrics)
	mux.HandleFunc("GET "+pprofPath+"{name...}", s.pprof)
	for _, rt := range routes() {
		mux.Handle(rt.method+" "+root+rt.path, endpoint{s, rt})
	}
	return tracing.Continue(forwarder{s, mounts{s, strictMux{mux}}})
}

// strictMux redirects no request to the API: the cleaned path of agent "a//b" is another agent's.
type strictMux struct{ *http.ServeMux }

func (m strictMux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, root) || m.has(r.Method, *r) {
		m.ServeMux.ServeHTTP(w, r)
		return
	}
	allowed := slices.DeleteFunc([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, func(method string) bool { return !m.has(method, *r) })
	if len(allowed) == 0 {
		failWith(w, http.StatusNotFound, fault.Invalid.New("the API has no path %.200q; percent-encode names, and see %sopenapi.json", r.URL.Path, root))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	failWith(w, http.StatusMethodNotAllowed, fault.Invalid.New("this path takes only %s", strings.Join(allowed, ", ")))
}

func (m strictMux) has(method string, r http.Request) bool {
	r.Method = method
	h, _ := m.Handler(&r)
	_, ok := h.(endpoint)
	return ok
}

func query[Out any](path, summary string, f func(context.Context, *node.Node, url.Values) (Out, error), params ...parameter) route {
	return route{
		method: http.MethodGet, path: path, id: "get-" + path, summary: summary, params: params, out: shapeOf[Out](),
		handle: func(ctx context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
			return f(ctx, n, r.URL.Query())
		},
	}
}

func order[In, Out any](path, summary string, f func(context.Context, *node.Node, In) (Out, error), params ...parameter) route {
	return route{
		method: http.MethodPost, path: path, id: path, summary: summary, params: params, in: shapeOf[In](), out: shapeOf[Out](),
		handle: func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error) {
			var in In
			limit := int64(maxBody)
			switch any(in).(type) {
			case Message, Multicast, Publication, Survey, FlowStart:
				limit = messageRoom(n)
			}
			if err := decode(http.MaxBytesReader(w, r.Body, limit), &in); err != nil {
				return nil, err
			}
			return f(ctx, n, in)
		},
	}
}

// checkQuery is strict, since a misspelt dry_run would make the change.
func (rt route) checkQuery(values url.Values) error {
	known := []string{timeoutParam.name}
	for _, p := range rt.params {
		known = append(known, p.name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return fault.Invalid.New("this request takes no parameter %.60q; %s", name, suggest.Hint(name, known))
		}
		if len(values[name]) > 1 {
			return fault.Invalid.New("parameter %s is given twice", name)
		}
	}
	return nil
}
