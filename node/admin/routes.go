package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/node"
)

const (
	// maxBody bounds a request, beside any message in it.
	maxBody = 1 << 20
	// maxTimeout is the longest that a request can ask to be given.
	maxTimeout = 24 * time.Hour
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+readyPath, s.ready)
	for name, handler := range map[string]handler{
		"node":         query(view),
		"members":      query(members),
		"agents":       query(agents),
		"inspect":      query(inspect),
		"status":       query(status),
		"dead-letters": query(deadLetters),
	} {
		mux.Handle("GET "+root+name, s.serve(handler))
	}
	for name, handler := range map[string]handler{
		"send":      order(send),
		"ask":       order(ask),
		"spawn":     order(spawn),
		"move":      order(move),
		"stop":      order(stop),
		"restart":   order(restart),
		"drain":     order(drain),
		"forget":    order(forget),
		"rebalance": order(rebalance),
		"resend":    order(resend),
	} {
		mux.Handle("POST "+root+name, s.serve(handler))
	}
	return mux
}

// handler returns the body of a successful answer.
type handler func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error)

func query[Out any](f func(context.Context, *node.Node, url.Values) (Out, error)) handler {
	return func(ctx context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
		return f(ctx, n, r.URL.Query())
	}
}

func order[In, Out any](f func(context.Context, *node.Node, In) (Out, error)) handler {
	return func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error) {
		var in In
		limit := int64(maxBody)
		if _, ok := any(in).(Message); ok {
			limit += n.Limits().Message / 2 * 3 // room for base64
		}
		if err := decode(http.MaxBytesReader(w, r.Body, limit), &in); err != nil {
			return nil, err
		}
		return f(ctx, n, in)
	}
}

// decode reads one JSON object with no unknown key. No text is an empty one.
func decode(body io.Reader, into any) error {
	dec := json.NewDecoder(body)
	dec.DisallowUnknownFields()
	err := dec.Decode(into)
	if err == nil {
		if _, err = dec.Token(); err == nil {
			err = errors.New("more text follows the JSON object")
		}
	}
	if big, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.TooBig.New("the request is over the limit of %d bytes", big.Limit)
	}
	if !errors.Is(err, io.EOF) {
		return fault.Invalid.New("cannot read the request: %v", err)
	}
	return nil
}

func (s *Server) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if out, err := s.run(h, w, r); err != nil {
			fail(w, err)
		} else {
			respond(w, http.StatusOK, out)
		}
	}
}

func (s *Server) run(h handler, w http.ResponseWriter, r *http.Request) (any, error) {
	n, err := s.running()
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.Invalid.New("cannot read the query: %v", err)
	}
	if !values.Has("timeout") {
		return h(r.Context(), n, w, r)
	}
	timeout, err := params.Duration(values.Get("timeout"))
	if err != nil {
		return nil, fault.Invalid.New("timeout: %v", err)
	}
	if timeout <= 0 {
		return nil, fault.Invalid.New("timeout: it must be above zero")
	}
	ctx, cancel := context.WithTimeout(r.Context(), min(timeout, maxTimeout))
	defer cancel()
	return h(ctx, n, w, r)
}

func respond(w http.ResponseWriter, status int, body any) {
	text, err := marshal(body)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	// If either fails the caller has gone, and there is nobody to tell.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	w.WriteHeader(status)
	_, _ = w.Write(text)
}

// marshal leaves the users' JSON inside a value as it was written.
func marshal(v any) ([]byte, error) {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return text.Bytes(), err
}
