package observe

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

const (
	maxFollowers = 16
	// maxBehind is how many events may wait for one follower.
	maxBehind = 1024
	// followerPatience is how long one may take to read an event.
	followerPatience = 10 * time.Second
)

// eventStream is the aspect type "watcher": a [Watcher] for callers of the admin API.
type eventStream struct {
	closed  chan struct{}
	dropped atomic.Uint64

	mu        sync.RWMutex
	followers []*follower
}

type follower struct {
	prefix  string
	events  chan streamed
	dropped atomic.Uint64
}

// streamed is one line of a stream.
type streamed struct {
	Kind string `json:"event"`
	Event
	// Dropped is how many the follower has missed since the last line that said so.
	Dropped uint64 `json:"dropped,omitempty"`
}

type eventStreamReport struct {
	Followers int    `json:"followers"`
	Dropped   uint64 `json:"dropped"`
}

func newEventStream(_ struct{}, env mts.Env) (mts.Aspect, error) {
	s := &eventStream{closed: make(chan struct{})}
	env.Routes.HandleFunc("GET /events", s.serve)
	a := Watcher{Sent: func(e Event) { s.publish("sent", e) }, Received: func(e Event) { s.publish("received", e) }}.Aspect()
	a.Close = func() { close(s.closed) }
	a.Report = func() any {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return eventStreamReport{len(s.followers), s.dropped.Load()}
	}
	return a, nil
}

func (s *eventStream) publish(kind string, e Event) {
	e.envelope = nil // what waits for a follower is small
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, f := range s.followers {
		if !concerns(f.prefix, e.From, e.To) {
			continue
		}
		select {
		case f.events <- streamed{Kind: kind, Event: e}:
		default:
			f.dropped.Add(1)
			s.dropped.Add(1)
		}
	}
}

func (s *eventStream) join(f *follower) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.followers) == maxFollowers {
		return false
	}
	s.followers = append(s.followers, f)
	return true
}

func (s *eventStream) leave(f *follower) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers = slices.DeleteFunc(s.followers, func(other *follower) bool { return other == f })
}

// serve writes a line of JSON for each event, until either side ends.
func (s *eventStream) serve(w http.ResponseWriter, r *http.Request) {
	f := &follower{prefix: r.URL.Query().Get("prefix"), events: make(chan streamed, maxBehind)}
	if !s.join(f) {
		http.Error(w, fmt.Sprintf("the watcher has %d followers, which is its limit", maxFollowers), http.StatusTooManyRequests)
		return
	}
	defer s.leave(f)
	w.Header().Set("Content-Type", "application/x-ndjson")
	out, lines := http.NewResponseController(w), json.NewEncoder(w)
	for len(f.events) > 0 || out.Flush() == nil {
		_ = out.SetWriteDeadline(time.Time{}) // not every writer has deadlines
		select {
		case line := <-f.events:
			line.Dropped = f.dropped.Swap(0)
			_ = out.SetWriteDeadline(time.Now().Add(followerPatience))
			if lines.Encode(line) != nil {
				return
			}
		case <-r.Context().Done():
			return
		case <-s.closed:
			return
		}
	}
}
