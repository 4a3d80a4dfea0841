package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/node"
)

const (
	// maxBody bounds a request, beside any message in it.
	maxBody = 1 << 20
	// maxFile bounds one that is a society file.
	maxFile = 64 << 20
	// maxTimeout is the longest that a request can ask to be given.
	maxTimeout = 24 * time.Hour
)

// handler returns the body of a successful answer.
type handler func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error)

// reply is a body with a status other than 200.
type reply struct {
	status int
	body   any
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
	if errors.Is(err, io.EOF) {
		return nil
	}
	return unreadable(err)
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err != nil {
		return nil, unreadable(err)
	}
	return body, nil
}

func unreadable(err error) error {
	if big, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errTooBig(big.Limit)
	}
	return fault.Invalid.New("cannot read the request: %v", err)
}

// endpoint serves one route.
type endpoint struct {
	server *Server
	route  route
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out, err := e.server.run(e.route, w, r)
	if s, ok := out.(stream); ok {
		e.server.streams.serve(w, r, s)
		return
	}
	if a, ok := out.(written); ok {
		respondWith(w, a.status, jsonMedia, a.text)
		return
	}
	switch special, ok := out.(reply); {
	case err != nil:
		fail(w, err)
	case ok:
		respond(w, special.status, special.body)
	default:
		respond(w, http.StatusOK, out)
	}
}

func (s *Server) run(rt route, w http.ResponseWriter, r *http.Request) (any, error) {
	n, err := s.running()
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.Invalid.New("cannot read the query: %v", err)
	}
	if err := rt.checkQuery(values); err != nil {
		return nil, err
	}
	ctx, cancel, err := withTimeout(r.Context(), values)
	if err != nil {
		return nil, err
	}
	defer cancel()
	if rt.traffic != 0 {
		return s.admit(ctx, n, rt, w, r)
	}
	return rt.handle(ctx, n, w, r)
}

// withTimeout applies the one in a query, if it has one.
func withTimeout(ctx context.Context, query url.Values) (context.Context, context.CancelFunc, error) {
	if !query.Has("timeout") {
		return ctx, func() {}, nil
	}
	timeout, err := params.Duration(query.Get("timeout"))
	if err != nil {
		return nil, nil, fault.Invalid.New("timeout: %v", err)
	}
	if timeout <= 0 {
		return nil, nil, fault.Invalid.New("timeout: it must be above zero")
	}
	ctx, cancel := context.WithTimeout(ctx, min(timeout, maxTimeout))
	return ctx, cancel, nil
}

// numberIn reads a parameter that is a whole number.
func numberIn(q url.Values, name string, otherwise, least, most int) (int, error) {
	if !q.Has(name) {
		return otherwise, nil
	}
	n, err := strconv.Atoi(q.Get(name))
	if err != nil || n < least || n > most {
		return 0, fault.Invalid.New("%s: %.20q is not a number from %d to %d", name, q.Get(name), least, most)
	}
	return n, nil
}

func respond(w http.ResponseWriter, status int, body any) {
	text, err := marshal(body)
	if err != nil {
		fail(w, err)
		return
	}
	respondWith(w, status, jsonMedia, text)
}

func respondWith(w http.ResponseWriter, status int, media string, text []byte) {
	w.Header().Set("Content-Type", media)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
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
