package admin

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// mounts passes what is below /api/v1/links/TYPE/ and /api/v1/aspects/TYPE/ to
// the routes of that plug-in.
type mounts struct {
	server *Server
	next   http.Handler
}

var mounted = map[string]func(*node.Node, string) http.Handler{"links": (*node.Node).LinkRoutes, "aspects": (*node.Node).AspectRoutes}

func (m mounts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	below, ok := strings.CutPrefix(r.URL.EscapedPath(), root)
	parts := strings.SplitN(below, "/", 3)
	if !ok || len(parts) < 3 || mounted[parts[0]] == nil {
		m.next.ServeHTTP(w, r)
	} else if err := m.serve(w, r, parts[0], parts[1], "/"+parts[2]); err != nil {
		fail(w, err)
	}
}

func (m mounts) serve(w http.ResponseWriter, r *http.Request, plural, escapedType, route string) error {
	n, err := m.server.running()
	if err != nil {
		return err
	}
	typ, _ := url.PathUnescape(escapedType) // the server has parsed the whole
	what, routes := strings.TrimSuffix(plural, "s"), mounted[plural](n, typ)
	switch {
	case routes == nil:
		return lacks(n, what, typ)
	case route != "/" && path.Clean(route) != strings.TrimSuffix(route, "/"):
		return fault.Invalid.New("the path %.200q has an empty part, or one of dots", r.URL.Path)
	case r.ContentLength > maxBody:
		return unreadable(&http.MaxBytesError{Limit: maxBody})
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fault.Invalid.New("cannot read the query: %v", err)
	}
	ctx, cancel, err := withTimeout(r.Context(), query)
	if err != nil {
		return err
	}
	defer cancel()
	query.Del(timeoutParam.name)
	inner := r.Clone(ctx)
	inner.URL.Path, _ = url.PathUnescape(route)
	inner.URL.RawPath, inner.URL.RawQuery, inner.Body = route, query.Encode(), http.MaxBytesReader(w, r.Body, maxBody)
	inner.Header.Del("Authorization") // so that a route which shows its request shows no secret

	out := &pluginWriter{ResponseWriter: w, prefix: root + plural + "/" + escapedType}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	err = contained(what, typ, func() { routes.ServeHTTP(out, inner) })
	switch {
	case err != nil && out.began:
		panic(http.ErrAbortHandler) // the caller must not take half an answer for a whole one
	case err == nil && out.failed != 0:
		respond(w, out.failed, out.failure(r))
	}
	return err
}

func lacks(n *node.Node, what, typ string) error {
	return classified{society.ErrNotFound, fmt.Sprintf("node %s has no %s %.100q", n.Name(), what, typ)}
}

// contained makes a panic in a plug-in's code the failure of one request.
func contained(what, typ string, f func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.Other.New("%s %s panicked: %.500v", what, typ, cause)
		}
	}()
	f()
	return nil
}

// pluginWriter makes what [http.Error] writes a failure like any other of the API,
// and keeps redirections below the plug-in's prefix.
type pluginWriter struct {
	http.ResponseWriter
	prefix string
	began  bool
	failed int
	text   []byte
}

// maxFailureText bounds what is kept of a plug-in's error.
const maxFailureText = 4 << 10

func (w *pluginWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *pluginWriter) WriteHeader(status int) {
	h := w.Header()
	switch {
	case w.began || w.failed != 0:
	case status >= http.StatusBadRequest && strings.HasPrefix(h.Get("Content-Type"), "text/plain"):
		w.failed = status
	default:
		if to := h.Get("Location"); strings.HasPrefix(to, "/") && !strings.HasPrefix(to, root) {
			h.Set("Location", w.prefix+to)
		}
		w.began = status >= http.StatusOK
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *pluginWriter) Write(data []byte) (int, error) {
	if w.WriteHeader(http.StatusOK); w.failed == 0 {
		return w.ResponseWriter.Write(data)
	}
	w.text = append(w.text, data[:min(len(data), maxFailureText-len(w.text))]...)
	return len(data), nil
}

// Flush and FlushError serve routes that stream.
func (w *pluginWriter) Flush() { _ = w.FlushError() }

func (w *pluginWriter) FlushError() error {
	if w.WriteHeader(http.StatusOK); w.failed != 0 {
		return nil
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *pluginWriter) failure(r *http.Request) failure {
	f, class := failure{Error: strings.TrimSpace(string(w.text))}, fault.Other
	switch status := w.failed; {
	case f.Error == "404 page not found":
		f.Error, class = fmt.Sprintf("the API has no path %.200q", r.URL.Path), fault.Invalid
	case status == http.StatusNotFound:
		return failure{Error: f.Error, Class: "not_found"}
	case status == http.StatusRequestEntityTooLarge:
		class = fault.TooBig
	case status == http.StatusTooManyRequests:
		class = fault.Full
	case status == http.StatusForbidden || status == http.StatusConflict:
		class = fault.Refused
	case status < http.StatusInternalServerError:
		class = fault.Invalid
	}
	f.Class = className(class)
	return f
}
