package stream

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// maxHandshakes is how many connections may be waiting to say who they are.
const maxHandshakes = 256

func (l *link) accept() {
	for l.ctx.Err() == nil {
		raw, err := l.cfg.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of file descriptors, most likely
			l.pause(100*time.Millisecond, nil)
			continue
		}
		ctx, leave := l.lobby.enter(l.ctx, hostOf(remote(raw)))
		if !l.spawn(func() { defer leave(); l.answer(ctx, raw) }) {
			leave()
			_ = raw.Close()
		}
	}
}

func (l *link) answer(ctx context.Context, raw net.Conn) {
	h := &handshake{link: l}
	err := h.run(ctx, raw)
	switch {
	case err == nil:
		h.peer.adopt(h.session)
	case h.peer != nil:
		h.peer.failed(err)
	case isRefusal(err) && l.strangers.allow():
		l.env.Logger.Warn("refused a connection", "from", remote(raw), "error", err)
	default:
		l.env.Logger.Debug("refused a connection", "from", remote(raw), "error", err)
	}
}

func remote(c net.Conn) string {
	if addr := c.RemoteAddr(); addr != nil {
		return addr.String()
	}
	return ""
}

// lobby holds the connections that have yet to say who they are. When it is full, the
// oldest from the host that has the most makes room. So strangers who are slow cannot
// keep a node out, and those who are many push out only each other.
type lobby struct {
	mu      sync.Mutex
	waiting []*visitor
}

type visitor struct {
	host  string
	expel context.CancelFunc
}

// enter returns a context that ends if the visitor has to make room.
func (l *lobby) enter(ctx context.Context, host string) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancel(ctx)
	v := &visitor{host, cancel}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting = append(l.waiting, v); len(l.waiting) > maxHandshakes {
		counts, most := map[string]int{}, 0
		for _, w := range l.waiting {
			counts[w.host]++
			most = max(most, counts[w.host])
		}
		l.remove(l.waiting[slices.IndexFunc(l.waiting, func(w *visitor) bool { return counts[w.host] == most })])
	}
	return ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.remove(v)
	}
}

func (l *lobby) remove(v *visitor) {
	v.expel()
	if i := slices.Index(l.waiting, v); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
}
