package debug

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

const (
	// maxShown bounds the lists of a [StepperState], and maxBody a message that it shows whole.
	maxShown = 100
	maxBody  = 4 << 10
	// maxName is above the length of any agent's name.
	maxName = 1024
)

// StepperOrder is the body of the stepper's routes POST hold, step and release,
// which answer with a [StepperState].
type StepperOrder struct {
	// To is a receiver. An order needs either that or All.
	To  string `json:"to,omitempty"`
	All bool   `json:"all,omitempty"`
	// Count is how many messages a step lets go, oldest first; 1 by default.
	Count int `json:"count,omitempty"`
}

// StepperState is what a node's stepper holds of that node's sends. It is the
// aspect's report, and the answer of GET held, whose query "to" selects a receiver.
type StepperState struct {
	Node string `json:"node"`
	// All says that every receiver is held but those in Except. Otherwise those in Holding are.
	All     bool     `json:"all"`
	Holding []string `json:"holding,omitempty"`
	Except  []string `json:"except,omitempty"`
	// Held counts messages, and Messages are the oldest hundred. Only GET held lists them.
	Held     int           `json:"held"`
	Messages []HeldMessage `json:"messages,omitempty"`
	// Passed is how many an order let go.
	Passed int `json:"passed,omitempty"`
	// Overflowed went on by themselves, since 256 MiB were held.
	Overflowed uint64 `json:"overflowed,omitempty"`
}

// HeldMessage is a message that a stepper holds.
type HeldMessage struct {
	Since time.Time `json:"since"`
	From  string    `json:"from"`
	To    string    `json:"to"`
	Seq   uint64    `json:"seq"`
	Type  string    `json:"type"`
	Bytes int       `json:"bytes"`
	// Body is empty if the message is over 4 KiB, has no form in JSON, or requires
	// encryption and is asked for through another node.
	Body json.RawMessage `json:"body,omitempty"`

	encrypted bool
}

func (h held) isFor(receiver string) bool { return receiver == "" || h.Channel.To == receiver }

func (s *stepper) addRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /held", func(w http.ResponseWriter, r *http.Request) {
		s.prune()
		state := s.state(r.URL.Query().Get("to"), maxShown)
		for i, m := range state.Messages {
			if m.encrypted && r.Header.Get("Via") != "" { // the answer may cross a link that does not encrypt
				state.Messages[i].Body = nil
			}
		}
		stock.Answer(w, state)
	})
	for path, obey := range map[string]func(StepperOrder) (int, error){"/hold": s.hold, "/step": s.step, "/release": s.release} {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			order, err := readOrder(r.Body, path == "/step")
			var passed int
			if err == nil {
				s.prune()
				passed, err = obey(order)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			state := s.state(order.To, 0)
			state.Passed = passed
			stock.Answer(w, state)
		})
	}
}

func readOrder(body io.Reader, counts bool) (o StepperOrder, err error) {
	dec := json.NewDecoder(body)
	dec.DisallowUnknownFields()
	switch err := dec.Decode(&o); {
	case err != nil && !errors.Is(err, io.EOF):
		return o, fmt.Errorf("cannot read the order: %w", err)
	case o.All == (o.To != ""):
		return o, errors.New(`an order needs either "to" or "all"`)
	case len(o.To) > maxName:
		return o, fmt.Errorf("no agent has a name of %d bytes", len(o.To))
	case o.Count < 0 || o.Count > 0 && !counts:
		return o, errors.New(`only a step has a "count", which must be above 0`)
	}
	return o, nil
}

func (s *stepper) hold(o StepperOrder) (int, error) { return 0, s.set(o.To, true) }

func (s *stepper) step(o StepperOrder) (int, error) {
	left := cmp.Or(o.Count, 1)
	return s.let(func(h held) bool {
		goes := left > 0 && h.isFor(o.To)
		if goes {
			left--
		}
		return goes
	}), nil
}

func (s *stepper) release(o StepperOrder) (int, error) {
	if err := s.set(o.To, false); err != nil {
		return 0, err
	}
	return s.let(func(h held) bool { return s.all == s.marked[h.Channel.To] }), nil
}

func (s *stepper) state(receiver string, show int) StepperState {
	var shown []held
	s.mu.Lock()
	state := StepperState{Node: s.node, All: s.all, Holding: slices.Sorted(maps.Keys(s.marked)), Overflowed: s.overflowed}
	for _, h := range s.held {
		if h.isFor(receiver) {
			if state.Held++; len(shown) < show {
				shown = append(shown, h)
			}
		}
	}
	s.mu.Unlock()
	if state.All {
		state.Holding, state.Except = nil, state.Holding
	}
	for _, h := range shown {
		state.Messages = append(state.Messages, HeldMessage{h.since, h.Channel.From, h.Channel.To, h.Seq, h.Payload.Type(), h.Size(), bodyOf(h.Envelope), h.Header().Encrypted})
	}
	return state
}

func bodyOf(e *mts.Envelope) []byte {
	if e.Size() > maxBody {
		return nil
	}
	msg, err := e.Payload.Value()
	if err != nil {
		return nil
	}
	text, _ := codec.ToJSON(msg) // nil if it has no such form
	return text
}
