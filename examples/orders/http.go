package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
)

const (
	// patience is how long a request waits for the database, or for its order to end.
	patience = 10 * time.Second

	maxBody, maxCount = 4096, 1000
)

type shop struct{ flows *flow.Initiator }

// answer is the body of every response.
type answer struct {
	ID     string `json:"id,omitempty"`
	Status Status `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
}

func (s shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /orders", handler(s.post))
	mux.Handle("GET /orders/{id}", handler(s.get))
	return mux
}

// post answers 202 once the order is stored or, with ?wait, 200 once it has ended.
// A client that has no answer, or 503, sends it again to any node: for a day, only
// the first order with an id counts.
func (s shop) post(ctx context.Context, r *http.Request) (int, answer) {
	order, err := readOrder(r)
	if err != nil {
		return http.StatusBadRequest, answer{Error: err.Error()}
	}
	trace, once, status := "order-"+order.ID, flow.Key(order.ID), Accepted
	if r.URL.Query().Has("wait") {
		status, err = flow.Call[Status](ctx, s.flows, trace, "fulfil", order, once, flow.Interactive())
	} else {
		err = s.flows.Request(ctx, trace, "fulfil", order, flow.To("notify", order), once)
	}
	if errors.Is(err, flow.ErrRepeated) { // the reply is for the first caller
		if status, err = s.status(ctx, order.ID); errors.Is(err, sql.ErrNoRows) {
			status, err = Accepted, nil
		}
	}
	switch {
	case errors.Is(err, agent.ErrTimeout): // the flow goes on without its caller
		return http.StatusAccepted, answer{ID: order.ID, Status: Accepted}
	case err != nil:
		return http.StatusServiceUnavailable, answer{ID: order.ID, Error: err.Error()}
	case status.final():
		return http.StatusOK, answer{ID: order.ID, Status: status}
	}
	return http.StatusAccepted, answer{ID: order.ID, Status: status}
}

func (s shop) get(ctx context.Context, r *http.Request) (int, answer) {
	id := r.PathValue("id")
	if err := checkName("id", id); err != nil {
		return http.StatusBadRequest, answer{Error: err.Error()}
	}
	switch status, err := s.status(ctx, id); {
	case errors.Is(err, sql.ErrNoRows):
		return http.StatusNotFound, answer{ID: id, Error: "there is no such order, or it still waits for its first stage"}
	case err != nil:
		return http.StatusServiceUnavailable, answer{ID: id, Error: err.Error()}
	default:
		return http.StatusOK, answer{ID: id, Status: status}
	}
}

type handler func(context.Context, *http.Request) (code int, _ answer)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	code, body := h(ctx, r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

func readOrder(r *http.Request) (o Order, err error) {
	body := json.NewDecoder(r.Body)
	body.DisallowUnknownFields()
	if err = body.Decode(&o); err == nil && body.More() {
		err = errors.New("something follows it")
	}
	if err != nil {
		return o, fmt.Errorf("the body must be one order in JSON, of up to %d bytes: %w", maxBody, err)
	}
	if o.Count < 1 || o.Count > maxCount {
		return o, fmt.Errorf("count: %d is not from 1 to %d", o.Count, maxCount)
	}
	return o, cmp.Or(checkName("id", o.ID), checkName("customer", o.Customer), checkName("item", o.Item))
}

var validName = regexp.MustCompile(`^[\w-]{1,64}$`)

func checkName(field, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%s: %.70q is not 1 to 64 ASCII letters, digits, hyphens and underscores", field, name)
	}
	return nil
}
