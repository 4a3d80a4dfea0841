package protect

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/rove-agents/rove/mts/internal/stock"
)

// The limits on keeping peers closed.
const (
	maxBar      = 24 * time.Hour
	maxBarred   = 1024
	maxPeerName = 256
)

// serveClose ends the connections with ?peer=, and refuses new ones for ?for=.
func (sc *socketControl) serveClose(w http.ResponseWriter, r *http.Request) {
	peer, ok := peerOf(w, r)
	if !ok {
		return
	}
	var bar time.Duration
	if text := r.URL.Query().Get("for"); text != "" {
		var err error
		if bar, err = time.ParseDuration(text); err != nil || bar < 0 || bar > maxBar {
			refuseRequest(w, "for is %.40q; write a duration of up to 24h, such as 30s", text)
			return
		}
	}
	open, ok := sc.bar(peer, bar)
	if !ok {
		refuseRequest(w, "%d peers are being kept closed already; open some", maxBarred)
		return
	}
	closed := 0
	for _, s := range open {
		if s.about.Peer == peer && sc.forget(s, &sc.closed) {
			_ = s.Conn.Close()
			closed++
		}
	}
	sc.logger.Info("closed a peer's connections", "peer", peer, "connections", closed, "for", bar)
	stock.Answer(w, map[string]int{"closed": closed})
}

// bar returns the connections that were open when it took effect.
func (sc *socketControl) bar(peer string, d time.Duration) (open []*socket, ok bool) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if now := time.Now(); d > 0 {
		maps.DeleteFunc(sc.barred, func(name string, until time.Time) bool { return name == peer || !now.Before(until) })
		if len(sc.barred) >= maxBarred {
			return nil, false
		}
		sc.barred[peer] = now.Add(d)
	}
	return slices.Collect(maps.Keys(sc.open)), true
}

// serveOpen lets ?peer= connect again.
func (sc *socketControl) serveOpen(w http.ResponseWriter, r *http.Request) {
	if peer, ok := peerOf(w, r); ok {
		sc.mu.Lock()
		was := time.Now().Before(sc.barred[peer])
		delete(sc.barred, peer)
		sc.mu.Unlock()
		stock.Answer(w, map[string]bool{"wasBarred": was})
	}
}

func peerOf(w http.ResponseWriter, r *http.Request) (string, bool) {
	peer := r.URL.Query().Get("peer")
	if peer == "" || len(peer) > maxPeerName {
		refuseRequest(w, "name a node with ?peer=NAME")
		return "", false
	}
	return peer, true
}

func refuseRequest(w http.ResponseWriter, format string, args ...any) {
	http.Error(w, fmt.Sprintf(format, args...), http.StatusBadRequest)
}
