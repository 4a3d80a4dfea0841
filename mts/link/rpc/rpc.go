// Package rpc makes a link of anything that can carry a request and its response.
// It builds connections from such exchanges, and leaves the rest to package stream.
//
// A protocol moves opaque bytes. It may lose, repeat and delay them, and needs no
// streaming; but it must carry two exchanges at once, and let one wait ten seconds
// for its answer.
package rpc

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/stream"
)

// MaxMessage is the size of the largest request or response.
const MaxMessage = maxData + 1<<10

const (
	version = 1
	// maxData is well under the 1 MiB at which proxies commonly refuse a body.
	maxData = 256 << 10
	// hold is the longest that a request waits at the listener.
	hold = 10 * time.Second
	// linger is how long a closed connection may spend on its last bytes, and
	// farewell how long a closing link waits for that.
	linger, farewell = 2 * time.Second, 300 * time.Millisecond
)

// Config is what tells one link from another.
type Config struct {
	// Type is the link's name in a society file, and Cost what the policy chooses by.
	Type string
	Cost int
	// Address is what other nodes pass to Connect to reach this one.
	Address string
	// Encrypted says that the protocol encrypts every exchange.
	Encrypted bool
	// Serve passes other nodes' requests to answer, concurrently, until ctx ends.
	// It then releases all that the protocol holds, and returns.
	Serve func(ctx context.Context, answer Handler)
	// Connect returns a client for a node, at the address that it gave. It does not wait.
	Connect func(node, address string) (Client, error)
}

// Handler returns the response to a request, which may be anything that a stranger
// sent. It returns early if ctx ends.
type Handler func(ctx context.Context, from Caller, request []byte) (response []byte)

// Caller is what a protocol knows of where a request came from. It may know nothing.
type Caller struct {
	// Address is a host and port. When too many are in the handshake, those of the
	// host that has the most make room.
	Address string
	// Vouch, if set, fails unless the caller has shown itself to have one of these
	// names: those of the node that it claims to be, and of that node's host.
	Vouch func(names ...string) error
}

// Client is a protocol's way to one node.
type Client interface {
	// Exchange has the node's [Handler] answer a request, or fails, at the latest
	// when ctx ends. It is called concurrently.
	Exchange(ctx context.Context, request []byte) (response []byte, err error)
	// Close is called once, after the last Exchange.
	Close() error
}

// New returns a link, which has begun to serve. It is an [mts.Streamer].
func New(env mts.Env, cfg Config) mts.Link {
	e := newEndpoint(cfg)
	return stream.New(env, stream.Config{
		Type: cfg.Type, Cost: cfg.Cost, Address: cfg.Address, Encrypted: cfg.Encrypted, Listener: e, Dial: e.dial,
	})
}

// endpoint is one node's sessions, dialled and accepted. It is a [net.Listener].
type endpoint struct {
	cfg      Config
	accepted chan *conn
	closing  chan struct{}

	ctx     context.Context // ends after the farewell
	cancel  context.CancelFunc
	serving sync.WaitGroup
	live    sync.WaitGroup // the sessions' goroutines

	mu       sync.Mutex
	closed   bool
	sessions map[string]*conn // those accepted
}

func newEndpoint(cfg Config) *endpoint {
	e := &endpoint{cfg: cfg, accepted: make(chan *conn), closing: make(chan struct{}), sessions: map[string]*conn{}}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.serving.Go(func() { cfg.Serve(e.ctx, e.answer) })
	return e
}

func (e *endpoint) Addr() net.Addr { return address(e.cfg.Address) }

func (e *endpoint) Accept() (net.Conn, error) {
	select {
	case c := <-e.accepted:
		return c, nil
	case <-e.closing:
		return nil, net.ErrClosed
	}
}

// Close ends the sessions too, since they cannot outlive the protocol.
func (e *endpoint) Close() error {
	e.mu.Lock()
	if !e.closed {
		e.closed = true
		close(e.closing)
	}
	e.mu.Unlock()
	defer time.AfterFunc(farewell, e.cancel).Stop()
	e.live.Wait()
	e.cancel()
	e.serving.Wait()
	return nil
}

// spawn runs f on a goroutine that Close waits for, unless the endpoint has closed.
func (e *endpoint) spawn(f func()) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.live.Go(f)
	}
	return !e.closed
}
