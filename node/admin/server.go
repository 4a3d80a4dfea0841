package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/node"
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
	http    http.Server
	serving sync.WaitGroup
	node    atomic.Pointer[node.Node]
}

// Listen serves at an address, by default a free port on loopback. With a
// secret, every request but /readyz must bear it; beyond loopback there must be
// one. All are answered 503 until [Server.Attach].
func Listen(address, secret string) (*Server, error) {
	address = cmp.Or(address, "127.0.0.1:0")
	wanted, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("admin: %w", err)
	}
	if secret == "" && !wanted.IP.IsLoopback() {
		return nil, fmt.Errorf("admin: %s is open to other machines, so the society needs a secret; set ROVE_SECRET, or listen on 127.0.0.1", address)
	}
	listener, err := netx.System{}.Listen(wanted.String())
	if err != nil {
		return nil, fmt.Errorf("admin: %w", err)
	}
	s := &Server{address: listener.Addr().String()}
	host, _, _ := net.SplitHostPort(address) // it has been resolved
	s.http = http.Server{
		Handler:           guard{secret: secret, loopback: wanted.IP.IsLoopback(), host: host, next: s.routes()},
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       transferTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	s.serving.Go(func() { _ = s.http.Serve(listener) }) // it retries until Close
	return s, nil
}

// Address returns the address that the server is bound to.
func (s *Server) Address() string { return s.address }

// Attach gives the server its node, and makes it ready until that has ended.
func (s *Server) Attach(n *node.Node) { s.node.Store(n) }

// Close stops listening, and waits until the requests under way have been
// answered or ctx ends. Call it once the node is done: whoever drained the node
// through this server then still hears the outcome.
func (s *Server) Close(ctx context.Context) error {
	defer s.serving.Wait()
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
