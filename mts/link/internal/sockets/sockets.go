// Package sockets is what the stock request/response links have in common below
// their protocols: the listener, the dialling, and the certificates.
package sockets

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/rpc"
	"github.com/rove-agents/rove/mts/link/stream"
)

const (
	// Greeting is how long a caller may take over TLS, and over a request's headers.
	Greeting = 5 * time.Second
	// Patience is how long it may take over a request or its answer, or stay idle.
	Patience = 30 * time.Second
	// MaxAge is when a socket is retired, so that its certificates are checked afresh.
	MaxAge = 5 * time.Minute
	// MaxHeaders is the most bytes of headers in a request or a response.
	MaxHeaders = 16 << 10
	// maxAccepted is where the oldest socket makes way for a new one. Sessions
	// outlive sockets, so strangers who hold many keep nobody out.
	maxAccepted = 1024
)

// Set is one link's sockets. As a [net.Listener] it gives them without TLS.
type Set struct {
	net.Listener
	// Address is the host and port that other nodes dial.
	Address string

	env         mts.Env
	credentials mts.Credentials

	mu                sync.Mutex
	accepted, dialled list.List // of *socket, oldest first
}

// Listen opens a link's port. The credentials are nil for a plain link.
func Listen(env mts.Env, listen, advertise string, credentials mts.Credentials) (*Set, error) {
	listener, address, err := stream.Listen(env, listen, advertise)
	if err != nil {
		return nil, err
	}
	return &Set{Listener: listener, Address: address, env: env, credentials: credentials}, nil
}

// Accept returns the next socket that another node, or its proxy, has dialled.
func (s *Set) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	var oldest *socket
	s.mu.Lock()
	if s.accepted.Len() >= maxAccepted {
		oldest, _ = s.accepted.Remove(s.accepted.Front()).(*socket)
	}
	s.mu.Unlock()
	if oldest != nil {
		_ = oldest.Close()
	}
	return s.keep(&s.accepted, conn), nil
}

// Dial connects to a host and port directly, whatever proxy the environment names.
func (s *Set) Dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Greeting)
	defer cancel()
	conn, err := s.env.Network.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return s.keep(&s.dialled, conn), nil
}

// ClientTLS accepts the node's own certificate, or one for the host that stands
// before it. It is nil for a plain link.
func (s *Set) ClientTLS(node, host string) *tls.Config {
	if s.credentials == nil {
		return nil
	}
	return mts.ClientTLS(s.credentials, node, host)
}

// Caller describes the far end of an accepted socket, which has no state if it is plain.
func (s *Set) Caller(address string, state *tls.ConnectionState) rpc.Caller {
	from := rpc.Caller{Address: address}
	if state != nil && len(state.PeerCertificates) > 0 {
		from.Vouch = func(names ...string) error { return s.credentials.Verify(state.PeerCertificates, names...) }
	}
	return from
}

// Run has serve use the listener until ctx ends, and then closes every socket. It
// also closes them when the credentials change: sessions go on over new ones,
// unless the other side is no longer trusted.
func (s *Set) Run(ctx context.Context, serve func() error) {
	var group sync.WaitGroup
	group.Go(func() {
		if err := serve(); ctx.Err() == nil {
			s.env.Logger.Error("the link has stopped listening", "error", err)
		}
	})
	for changed := s.changed(); ctx.Err() == nil; {
		select {
		case <-changed:
			changed = s.changed()
			s.hangUp()
		case <-ctx.Done():
		}
	}
	_ = s.Close()
	group.Wait()
	s.hangUp()
}

func (s *Set) changed() <-chan struct{} {
	if s.credentials == nil {
		return nil
	}
	return s.credentials.Changed()
}

func (s *Set) hangUp() {
	var all []*socket
	s.mu.Lock()
	for _, sockets := range []*list.List{&s.accepted, &s.dialled} {
		for e := sockets.Front(); e != nil; e = e.Next() {
			all = append(all, e.Value.(*socket))
		}
	}
	s.mu.Unlock()
	for _, c := range all {
		_ = c.Close()
	}
}

type socket struct {
	net.Conn
	forget func()
}

func (s *Set) keep(in *list.List, conn net.Conn) *socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &socket{Conn: conn}
	entry := in.PushBack(c)
	c.forget = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		in.Remove(entry)
	}
	return c
}

func (c *socket) Close() error {
	c.forget()
	return c.Conn.Close()
}
