package admin

import (
	"net/http"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/inside"
)

const (
	healthPath = "/healthz"
	// stuckAfter is how long the control agent may take to answer.
	stuckAfter = 5 * time.Second
)

// health fails only when a restart would help. The control agent waits for no peer,
// database or handler, so those do not fail it. Nor does a start, which may be waiting to join.
type health struct {
	server *Server

	mu sync.Mutex
	// answered is for the one question under way, which all callers share: they need no token.
	answered chan struct{}
}

func (h *health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n := h.server.node.Load()
	if n == nil {
		respond(w, http.StatusOK, "starting")
		return
	}
	if _, err := h.server.running(); err == nil {
		select {
		case <-h.ask(n):
			respond(w, http.StatusOK, "alive")
			return
		case <-time.After(stuckAfter):
			failWith(w, http.StatusServiceUnavailable, fault.Timeout.New("the node's control agent has not answered for %v", stuckAfter))
			return
		case <-r.Context().Done():
		case <-n.Done():
		}
	}
	failWith(w, http.StatusServiceUnavailable, fault.Closed.New("the node at this address has shut down"))
}

func (h *health) ask(n *node.Node) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.answered != nil {
		select {
		case <-h.answered:
		default:
			return h.answered
		}
	}
	answered := make(chan struct{})
	h.answered = answered
	inside.Of(n).Observer.Ping(func() { close(answered) })
	return answered
}
