package admin

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/pki"
)

var errSecret = fault.Refused.New("the society's secret is missing or wrong; commands take it from ROVE_SECRET")

// connect returns a connection for one request, and the token to send on it. There
// is one only if the server has proved that it has the secret already.
func (c *Client) connect(ctx context.Context, r request) (conn net.Conn, token string, err error) {
	if conn, err = c.dial(ctx, "tcp", c.address); err != nil {
		return nil, "", c.explain(ctx, err)
	}
	if len(c.secrets) == 0 || r.path == readyPath {
		return conn, "", nil
	}
	secure := tls.Client(conn, &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection does it, by the secret and not by a host's name
		VerifyConnection: func(s tls.ConnectionState) error {
			secret, ok := pki.AdminSecret(s.PeerCertificates, c.secrets)
			if !ok {
				return errSecret
			}
			token = keyring.AdminToken(secret)
			return nil
		},
	})
	if err = secure.HandshakeContext(ctx); err == nil {
		return secure, token, nil
	}
	_ = conn.Close()
	peer, ok := conn.RemoteAddr().(*net.TCPAddr)
	switch {
	case ctx.Err() != nil:
		return nil, "", c.explain(ctx, err)
	case errors.Is(err, errSecret):
		return nil, "", errSecret
	case r.private || !ok || !peer.IP.IsLoopback():
		return nil, "", fault.Unreachable.New("what answers at %s shows no certificate (%v); either it is no admin API, or its society has no secret and ROVE_SECRET must be unset", c.address, err)
	}
	// This may be a society of the same machine that has no secret.
	if conn, err = c.dial(ctx, "tcp", c.address); err != nil {
		return nil, "", c.explain(ctx, err)
	}
	return conn, "", nil
}
