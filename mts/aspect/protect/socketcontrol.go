package protect

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

// SocketReport is the report of "socket-control".
type SocketReport struct {
	// Connections are the open ones, sorted by peer and link.
	Connections []Socket `json:"connections"`
	// Opened counts all connections so far. Of those, TimedOut were ended by a
	// time-out, and Closed through the admin route.
	Opened   uint64 `json:"opened"`
	TimedOut uint64 `json:"timedOut"`
	Closed   uint64 `json:"closed"`
	// Barred has the peers that are being kept closed, and until when.
	Barred map[string]time.Time `json:"barred,omitempty"`
}

// Socket is one connection. It counts what passes the aspect's place among the streams.
type Socket struct {
	Peer         string    `json:"peer"`
	Link         string    `json:"link"`
	Remote       string    `json:"remote"`
	Dialled      bool      `json:"dialled"`
	Since        time.Time `json:"since"`
	Reads        uint64    `json:"reads"`
	Writes       uint64    `json:"writes"`
	BytesRead    uint64    `json:"bytesRead"`
	BytesWritten uint64    `json:"bytesWritten"`
}

// Each time-out ends the connection, and 0 means none.
type socketSettings struct {
	// Read is the longest wait for a byte, and Write the longest that a write may take.
	Read  time.Duration `json:"read"`
	Write time.Duration `json:"write"`
	// Idle is the longest time without a message to or from the peer.
	Idle time.Duration `json:"idle"`
}

func (s socketSettings) Check() error {
	for _, limit := range []struct {
		name         string
		given, least time.Duration
	}{
		{"read", s.Read, 2 * time.Second}, // a quiet link beats once a second
		{"write", s.Write, 10 * time.Millisecond},
		{"idle", s.Idle, time.Second},
	} {
		if limit.given != 0 && limit.given < limit.least {
			return fmt.Errorf("%s is %v; write at least %v, or 0 for no time-out", limit.name, limit.given, limit.least)
		}
	}
	return nil
}

type socketControl struct {
	socketSettings
	logger *slog.Logger
	// active has, for each node, when a frame last went to it or came from it.
	active  sync.Map // string → *atomic.Int64, since started
	started time.Time

	mu                       sync.Mutex
	open                     map[*socket]bool
	barred                   map[string]time.Time
	opened, timedOut, closed uint64
}

func newSocketControl(s socketSettings, env mts.Env) (mts.Aspect, error) {
	sc := &socketControl{socketSettings: s, logger: env.Logger, started: time.Now(), open: map[*socket]bool{}, barred: map[string]time.Time{}}
	env.Routes.HandleFunc("POST /close", sc.serveClose)
	env.Routes.HandleFunc("POST /open", sc.serveOpen)
	aspect := mts.Aspect{
		Pace: mts.Prompt, Stream: &mts.Stream{Name: "socket-control", Alone: true, Wrap: sc.wrap},
		Report: func() any { return sc.report() },
	}
	if s.Idle > 0 { // the bytes cannot tell, since a link's heartbeats never stop
		aspect.DestinationLink = func(_, node, _ string, next mts.DestinationLink) mts.DestinationLink {
			active := sc.activity(node)
			return mts.Forwarding(next, func(f *mts.Frame) { active.Store(int64(sc.now())); next.Forward(f) })
		}
		aspect.MessageDeliverer = func(next mts.MessageDeliverer) mts.MessageDeliverer {
			return mts.FrameFunc(func(f *mts.Frame) {
				if active, ok := sc.active.Load(f.Origin); ok {
					active.(*atomic.Int64).Store(int64(sc.now()))
				}
				next.Deliver(f)
			})
		}
	}
	return aspect, nil
}

func (sc *socketControl) now() time.Duration { return time.Since(sc.started) }

func (sc *socketControl) activity(node string) *atomic.Int64 {
	active, _ := sc.active.LoadOrStore(node, new(atomic.Int64))
	return active.(*atomic.Int64)
}

func (sc *socketControl) wrap(next net.Conn, c mts.Connection) (net.Conn, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if until := sc.barred[c.Peer]; time.Now().Before(until) {
		return nil, fmt.Errorf("socket-control keeps %s closed for another %v", c.Peer, time.Until(until).Round(time.Second))
	}
	s := newSocket(sc, next, c)
	sc.open[s] = true
	sc.opened++
	return s, nil
}

// forget reports whether a connection was still open, and if so counts its end in tally.
func (sc *socketControl) forget(s *socket, tally *uint64) bool {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if !sc.open[s] {
		return false
	}
	delete(sc.open, s)
	if s.idle != nil {
		s.idle.Stop()
	}
	if tally != nil {
		*tally++
	}
	return true
}

func (sc *socketControl) report() SocketReport {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	r := SocketReport{Connections: []Socket{}, Opened: sc.opened, TimedOut: sc.timedOut, Closed: sc.closed, Barred: map[string]time.Time{}}
	for s := range sc.open {
		r.Connections = append(r.Connections, s.report())
	}
	slices.SortFunc(r.Connections, func(a, b Socket) int {
		return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Link, b.Link), a.Since.Compare(b.Since))
	})
	for peer, until := range sc.barred {
		if time.Now().Before(until) {
			r.Barred[peer] = until
		}
	}
	return r
}
