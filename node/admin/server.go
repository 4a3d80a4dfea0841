package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/inside"
)

// How long a caller may take to send its header, and a body to go either way.
const (
	headerTimeout   = 10 * time.Second
	transferTimeout = time.Minute
)

// Server serves the API of one node. It listens before the node starts, so that
// the node can tell its peers the address:
//
//	server, err := admin.Listen("", secret)
//	n, err := node.Start(ctx, node.WithAdminAddress(server.Address()))
//	server.Attach(n)
//	<-n.Done()
//	server.Close(ctx)
type Server struct {
	address string
	given   []string // secrets
	http    http.Server
	serving sync.WaitGroup
	streams streams
	meter   meter
	keys    keyTable
	closed  context.Context // ends when Close has given up on the requests under way
	abandon context.CancelFunc
	node    atomic.Pointer[node.Node]
}

// Option changes how a server listens.
type Option func(*options)

type options struct {
	insecure bool
	limits   Limits
}

// Insecure lets a server that has no secret listen beyond loopback, where anyone
// who reaches it then controls the society.
func Insecure() Option { return func(o *options) { o.insecure = true } }

// Listen serves at an address, by default a free port on loopback. All requests
// are answered 503 until [Server.Attach].
//
// With a secret, or several with commas between them, it speaks HTTPS as well as
// plain HTTP. Every request but /readyz and /healthz must then bear one, and beyond
// loopback must come over HTTPS. Once attached, it follows the secrets of its node.
func Listen(address, secret string, with ...Option) (*Server, error) {
	var o options
	for _, option := range with {
		option(&o)
	}
	if err := o.limits.check(); err != nil {
		return nil, err
	}
	address = cmp.Or(address, "127.0.0.1:0")
	wanted, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("admin: %w", err)
	}
	secrets := keyring.Split(secret)
	if len(secrets) == 0 && !wanted.IP.IsLoopback() && !o.insecure {
		return nil, fmt.Errorf("admin: %s is open to other machines, so the society needs a secret; set ROVE_SECRET, or listen on 127.0.0.1", address)
	}
	if !wanted.IP.IsLoopback() && slices.ContainsFunc(secrets, func(s string) bool { return len(s) < keyring.MinSecret }) {
		return nil, fmt.Errorf("admin: the secret is too short, with fewer than %d bytes; make one with the command keygen", keyring.MinSecret)
	}
	listener, err := netx.System{}.Listen(wanted.String())
	if err != nil {
		return nil, fmt.Errorf("admin: %w", err)
	}
	host, _, _ := net.SplitHostPort(address) // it has been resolved
	return serveOn(listener, secrets, guard{loopback: wanted.IP.IsLoopback(), host: host}, o.limits), nil
}

func serveOn(listener net.Listener, secrets []string, g guard, limits Limits) *Server {
	s := &Server{address: listener.Addr().String(), given: secrets}
	limits = limits.withDefaults()
	s.meter.Limits, s.keys.limit, s.streams.limit = limits, limits.Keys, limits.Subscriptions
	s.closed, s.abandon = context.WithCancel(context.Background())
	g.secrets, g.next = s.secrets, s.routes()
	s.http = http.Server{
		Handler:           g,
		ConnContext:       withConn,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       transferTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	closing, endStreams := context.WithCancel(context.Background())
	s.streams.closing = closing
	s.streams.patience.Store(int64(streamPatience))
	s.http.RegisterOnShutdown(endStreams)
	s.serving.Go(func() { _ = s.http.Serve(newDualListener(listener, s.secrets)) }) // it retries until Close
	return s
}

// secrets returns those that open the API now.
func (s *Server) secrets() []string {
	if n := s.node.Load(); n != nil && len(s.given) > 0 {
		if live := n.Secrets().All(); len(live) > 0 {
			return live
		}
	}
	return s.given
}

// Address returns the address that the server is bound to.
func (s *Server) Address() string { return s.address }

// Attach gives the server its node, and makes it ready until that has ended.
func (s *Server) Attach(n *node.Node) {
	s.node.Store(n)
	inside.Of(n).Observer.Serve(s.serveForwarded(n))
}

// Close stops listening, ends the subscriptions, and waits until the requests under way have been
// answered or ctx ends. Call it once the node is done: whoever drained the node
// through this server then still hears the outcome.
func (s *Server) Close(ctx context.Context) error {
	defer s.serving.Wait()
	defer s.abandon()
	if err := s.http.Shutdown(ctx); err != nil {
		return errors.Join(fmt.Errorf("admin: requests were cut off: %w", err), s.http.Close())
	}
	return nil
}

// running returns the node, if it can take requests.
func (s *Server) running() (*node.Node, error) {
	n := s.node.Load()
	if n == nil {
		return nil, fault.Closed.New("the node at %s is still starting", s.address)
	}
	select {
	case <-n.Done():
		return nil, fault.Closed.New("node %s has shut down", n.Name())
	default:
		return n, nil
	}
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	if _, err := s.running(); err != nil {
		failWith(w, http.StatusServiceUnavailable, fault.Closed.New("the node at this address is not ready"))
		return
	}
	respond(w, http.StatusOK, "ready")
}
