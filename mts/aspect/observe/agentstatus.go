package observe

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

// maxErrorText bounds the error that an agent's status keeps.
const maxErrorText = 512

// AgentStatuses is the report of "agent-status".
type AgentStatuses struct {
	// Total is how many agents the node has, with its sender for outside callers.
	Total int `json:"total"`
	// Agents are the hundred with the largest backlogs, and then the most messages.
	Agents []AgentStatus `json:"agents"`
}

// AgentStatus is one agent's traffic. All but the backlog moves with the agent.
type AgentStatus struct {
	Name string `json:"name"`
	// Received leaves out repetitions, except of the mail that a move left unhandled.
	Sent         Count     `json:"sent"`
	Received     Count     `json:"received"`
	LastSent     time.Time `json:"lastSent,omitzero"`
	LastReceived time.Time `json:"lastReceived,omitzero"`
	// Refused counts the sends that failed at once, and Returned those that came back.
	Refused    uint64    `json:"refused"`
	Returned   uint64    `json:"returned"`
	LastError  string    `json:"lastError,omitempty"`
	LastFailed time.Time `json:"lastFailed,omitzero"`
	// Pending have been sent and not yet handled, and Waiting are in its mailbox.
	Pending int `json:"pending"`
	Waiting int `json:"waiting"`
}

// keptStatus is what moves. JSON matches its fields by name, so they may come and go.
func keptStatus(a mts.Agent) *mts.Kept[AgentStatus] { return mts.Keep[AgentStatus](a, "agent-status") }

func newAgentStatus(_ struct{}, env mts.Env) (mts.Aspect, error) {
	env.Routes.HandleFunc("GET /agent", func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Query().Get("name")
		for _, a := range env.Registry.Agents() {
			if a.Name() == name && !a.Control() {
				stock.Answer(w, statusOf(a))
				return
			}
		}
		http.Error(w, fmt.Sprintf("node %s runs no agent named %.200q", env.Node, name), http.StatusNotFound)
	})
	return mts.Aspect{
		Pace: mts.Prompt, SendLink: countSends, ReceiveLink: countArrivals,
		Failed: func(sender mts.Agent, _ *mts.Envelope, err error) {
			if !sender.Control() {
				keptStatus(sender).Use(func(s *AgentStatus) { s.Returned++; s.fail(err) })
			}
		},
		Report: func() any { return statusesOf(env.Registry.Agents()) },
	}, nil
}

func (s *AgentStatus) fail(err error) {
	s.LastError, s.LastFailed = shortened(err.Error(), maxErrorText), time.Now()
}

func countSends(sender mts.Agent, next mts.SendLink) mts.SendLink {
	if sender.Control() {
		return next
	}
	kept := keptStatus(sender)
	return mts.SendLinkFunc(func(e *mts.Envelope) error {
		err := next.Send(e)
		kept.Use(func(s *AgentStatus) {
			if err != nil {
				s.Refused++
				s.fail(err)
			} else {
				s.Sent.add(e)
				s.LastSent = time.Now()
			}
		})
		return err
	})
}

func countArrivals(receiver mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
	if receiver.Control() {
		return next
	}
	kept := keptStatus(receiver)
	return onArrival(next, func(fresh []*mts.Envelope) {
		kept.Use(func(s *AgentStatus) {
			s.Received.add(fresh...)
			s.LastReceived = time.Now()
		})
	})
}

func statusOf(a mts.Agent) (status AgentStatus) {
	keptStatus(a).Use(func(s *AgentStatus) { status = *s })
	status.Name, status.Waiting = a.Name(), a.Waiting()
	for _, p := range a.Pending() {
		status.Pending += p.Messages
	}
	return status
}

func statusesOf(agents []mts.Agent) AgentStatuses {
	all := []AgentStatus{}
	for _, a := range agents {
		if !a.Control() {
			all = append(all, statusOf(a))
		}
	}
	slices.SortFunc(all, func(a, b AgentStatus) int {
		return cmp.Or(
			cmp.Compare(b.Pending+b.Waiting, a.Pending+a.Waiting),
			cmp.Compare(b.Sent.Messages+b.Received.Messages, a.Sent.Messages+a.Received.Messages),
			cmp.Compare(a.Name, b.Name))
	})
	return AgentStatuses{len(all), all[:min(len(all), maxListed)]}
}
