package admin

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"

	"github.com/rove-agents/rove/internal/pki"
)

// handshakeRecord is the first byte of TLS, and of no HTTP request.
const handshakeRecord = 0x16

// dualListener takes TLS and plain HTTP on one port. The guard decides what each may do.
type dualListener struct {
	net.Listener
	config *tls.Config
}

func newDualListener(l net.Listener, secrets func() []string) dualListener {
	return dualListener{l, &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			all := secrets()
			local, ok := hello.Conn.LocalAddr().(*net.TCPAddr)
			if len(all) == 0 || !ok {
				return nil, nil //nolint:nilnil // which is how to say that there is none
			}
			return pki.AdminCertificate(all, hello.ServerName, local.IP)
		},
	}}
}

func (l dualListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &dualConn{Conn: conn, config: l.config}, nil
}

// dualConn finds out which it is at the first Read, under the server's deadline
// for a header, so that a silent caller holds up no other.
type dualConn struct {
	net.Conn
	config *tls.Config
	inner  net.Conn
}

func (c *dualConn) Read(b []byte) (int, error) {
	if c.inner == nil {
		in := bufio.NewReaderSize(c.Conn, 16)
		first, err := in.Peek(1)
		if err != nil {
			return 0, err
		}
		if c.inner = (peekedConn{c.Conn, in}); first[0] == handshakeRecord {
			c.inner = tls.Server(c.inner, c.config)
		}
	}
	return c.inner.Read(b)
}

func (c *dualConn) Write(b []byte) (int, error) {
	if c.inner == nil {
		return c.Conn.Write(b)
	}
	return c.inner.Write(b)
}

// CloseWrite lets a caller read a refusal of a body that it is still sending.
func (c *dualConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

type peekedConn struct {
	net.Conn
	in *bufio.Reader
}

func (c peekedConn) Read(b []byte) (int, error) { return c.in.Read(b) }

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// encrypted reports whether a request came over TLS.
func encrypted(r *http.Request) bool {
	conn, ok := r.Context().Value(connKey{}).(*dualConn)
	if ok {
		_, ok = conn.inner.(*tls.Conn)
	}
	return ok
}
