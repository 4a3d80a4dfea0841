package admin

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/watch"
)

// maxForwarded bounds an answer for another node, since moves share its channel.
const maxForwarded = 4 << 20

// viaHeader marks a request that another node has passed on. Its answer may cross a
// link that does not encrypt.
const viaHeader = "Via"

var nodeParam = parameter{name: "node", typ: "string", help: "The node that is to answer; by default this one."}

// perNode reports whether an escaped path is one about a single node, which takes [nodeParam].
func perNode(path string) bool {
	below, ok := strings.CutPrefix(path, root)
	name, _, _ := strings.Cut(below, "/")
	return ok && (mounted[name] != nil || below == "status" || below == "dead-letters" || below == "resend")
}

// forwarder has the node that a request names answer it.
type forwarder struct {
	server *Server
	next   http.Handler
}

func (f forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || !query.Has(nodeParam.name) || !perNode(r.URL.EscapedPath()) {
		f.next.ServeHTTP(w, r)
	} else if err := f.serve(w, r, query); err != nil {
		fail(w, err)
	}
}

func (f forwarder) serve(w http.ResponseWriter, r *http.Request, query url.Values) error {
	n, err := f.server.running()
	if err != nil {
		return err
	}
	if len(query[nodeParam.name]) > 1 {
		return fault.Invalid.New("parameter node is given twice")
	}
	target := query.Get(nodeParam.name)
	query.Del(nodeParam.name)
	r = r.Clone(r.Context())
	if r.URL.RawQuery = query.Encode(); target == n.Name() {
		f.next.ServeHTTP(w, r)
		return nil
	}
	ctx, cancel, err := withTimeout(r.Context(), query)
	if err != nil {
		return err
	}
	defer cancel()
	body, err := readBody(w, r, maxBody)
	if err != nil {
		return err
	}
	answer, err := inside.Of(n).Observer.Forward(ctx, target, watch.Request{Method: r.Method, URI: r.URL.RequestURI(), Media: r.Header.Get("Content-Type"), Body: body})
	if err != nil {
		return err
	}
	if answer.Status < http.StatusOK || answer.Status > 599 {
		return fault.OutcomeUnknown.New("node %s answered with status %d", target, answer.Status)
	}
	respondWith(w, answer.Status, answer.Media, answer.Body)
	return nil
}

// serveForwarded answers a request that another node's guard has let in.
func (s *Server) serveForwarded(n *node.Node) func(context.Context, watch.Request) watch.Response {
	routes := s.routes()
	return func(ctx context.Context, forwarded watch.Request) watch.Response {
		w := &recorder{header: http.Header{}}
		r, err := http.NewRequestWithContext(ctx, forwarded.Method, forwarded.URI, bytes.NewReader(forwarded.Body))
		if err != nil || !perNode(r.URL.EscapedPath()) || r.URL.Query().Has(nodeParam.name) {
			err = fault.Invalid.New("node %s does not answer %.200q for another", n.Name(), forwarded.URI)
		} else {
			r.Header.Set("Content-Type", forwarded.Media)
			r.Header.Set(viaHeader, "1.1 rove")
			if err = contained("node", n.Name(), func() { routes.ServeHTTP(w, r) }); w.overflowed {
				err = fault.TooBig.New("the answer of node %s is over %d bytes, the limit through another node; ask for less, or at its own address", n.Name(), maxForwarded)
			}
		}
		if err != nil {
			w = &recorder{header: http.Header{}}
			fail(w, err)
		}
		w.WriteHeader(http.StatusOK)
		return watch.Response{Status: w.status, Media: w.header.Get("Content-Type"), Body: w.body}
	}
}

// recorder keeps an answer, up to [maxForwarded].
type recorder struct {
	header     http.Header
	status     int
	body       []byte
	overflowed bool
}

func (w *recorder) Header() http.Header { return w.header }

func (w *recorder) WriteHeader(status int) {
	if w.status < http.StatusOK {
		w.status = status
	}
}

func (w *recorder) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.overflowed = w.overflowed || len(w.body)+len(data) > maxForwarded; w.overflowed {
		return 0, fault.TooBig
	}
	w.body = append(w.body, data...)
	return len(data), nil
}
