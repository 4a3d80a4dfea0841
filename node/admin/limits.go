package admin

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

// Limits bound the requests that carry messages: send, ask, multicast, publish, survey,
// subscribe, queue-take, flow-send and flow-call. They leave the rest of the API open.
// A field that is zero has its default.
type Limits struct {
	// Rate is how many may begin in a second, and in a burst: 20,000 by default.
	Rate int
	// Concurrency is how many may be open, apart from subscriptions: 4,096 by default.
	Concurrency int
	// Subscriptions is how many of those may be open: 256 by default. Each may hold 1 MiB.
	Subscriptions int
	// Body is the most bytes in one. The default has room for the node's largest message.
	Body int64
	// Keys is how many idempotency keys are remembered: 200,000 by default. Each takes
	// about 300 bytes beside its answer.
	Keys int
}

// WithLimits replaces the default [Limits].
func WithLimits(l Limits) Option { return func(o *options) { o.limits = l } }

func (l Limits) check() error {
	if min(l.Rate, l.Concurrency, l.Subscriptions, l.Keys) < 0 || l.Body < 0 {
		return fault.Invalid.New("admin: a limit is negative in %+v", l)
	}
	return nil
}

func (l Limits) withDefaults() Limits {
	return Limits{cmp.Or(l.Rate, 20_000), cmp.Or(l.Concurrency, 4096), cmp.Or(l.Subscriptions, 256), l.Body, cmp.Or(l.Keys, 200_000)}
}

// maxBodies bounds the bodies of all open requests together, unless one alone may be larger.
const maxBodies = 256 << 20

// traffic says how a route is limited. The zero value is not at all.
type traffic uint8

const (
	limited traffic = iota + 1
	keyed           // it also takes an idempotency key
	polling         // it also ends when the server closes
)

func (rt route) as(t traffic) route {
	rt.traffic = t
	return rt
}

// meter counts requests against the limits.
type meter struct {
	Limits
	mu     sync.Mutex
	spent  float64 // of the burst, as of then
	then   time.Time
	open   int
	bodies int64
}

// enter lets a request begin, which must then leave.
func (m *meter) enter(now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.After(m.then) {
		m.spent, m.then = max(0, m.spent-now.Sub(m.then).Seconds()*float64(m.Rate)), now
	}
	switch {
	case m.open >= m.Concurrency:
		return fault.Full.New("the node has %d requests open, which is its limit; nothing was done", m.open)
	case m.spent+1 > float64(m.Rate):
		return fault.Full.New("the node is at its limit of %d requests a second; nothing was done", m.Rate)
	}
	m.spent++
	m.open++
	return nil
}

func (m *meter) leave(b *meteredBody) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open--
	m.bodies -= b.read
}

// meteredBody counts bytes as they come, so that a length that is only claimed holds no room.
type meteredBody struct {
	io.Reader
	meter       *meter
	limit, read int64
}

func (b *meteredBody) Read(into []byte) (int, error) {
	n, err := b.Reader.Read(into)
	m := b.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	b.read, m.bodies = b.read+int64(n), m.bodies+int64(n)
	switch {
	case b.read > b.limit:
		return 0, errTooBig(b.limit)
	case n > 0 && m.bodies > max(maxBodies, b.limit):
		return 0, fault.Full.New("the node's open requests have %d bytes, which is over its limit; nothing was done", m.bodies)
	}
	return n, err
}

func errTooBig(limit int64) error {
	return fault.TooBig.New("the request is over the limit of %d bytes", limit)
}

// messageRoom is the size of a request with the node's largest message, in base64.
func messageRoom(n *node.Node) int64 { return maxBody + n.Limits().Message/2*3 }

// admit serves a request that is within the limits.
func (s *Server) admit(ctx context.Context, n *node.Node, rt route, w http.ResponseWriter, r *http.Request) (any, error) {
	room := messageRoom(n)
	body := &meteredBody{Reader: r.Body, meter: &s.meter, limit: min(room, cmp.Or(s.meter.Body, room))}
	if r.ContentLength > body.limit {
		return nil, refuse(r, errTooBig(body.limit))
	}
	if err := s.meter.enter(time.Now()); err != nil {
		return nil, refuse(r, err)
	}
	defer s.meter.leave(body)
	text, err := io.ReadAll(body)
	if class := fault.ClassOf(err); class == fault.TooBig || class == fault.Full {
		return nil, refuse(r, err)
	} else if err != nil {
		return nil, unreadable(err)
	}
	if rt.traffic == polling {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(s.streams.closing, func() { cancel(fault.Closed.New("node %s has shut down", n.Name())) })()
	}
	return s.once(ctx, n, rt, w, r, text)
}

// refuse discards a body. Many clients read nothing until they have sent it all, and
// would see a broken connection in place of the answer.
func refuse(r *http.Request, err error) error {
	if r.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, r.Body, maxBodies) // the rest is cut off
	}
	return err
}
