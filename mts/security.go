package mts

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
)

// Secrets are the society's, which can be rotated while a node runs.
type Secrets interface {
	// All returns those that the node accepts, with the one that it uses first. It
	// is empty in a society that has no secret.
	All() []string
	// Changed returns a channel that is closed when All next changes.
	Changed() <-chan struct{}
}

// Credentials are a node's certificate and those that it trusts. Each call sees
// them as they are now, after any rotation or reload.
type Credentials interface {
	// Certificate returns the node's own.
	Certificate() (*tls.Certificate, error)
	// Verify checks a chain, leaf first. If any names are given, the leaf must be
	// for one of them, each a node's name or a host's.
	Verify(chain []*x509.Certificate, names ...string) error
	// Changed returns a channel that is closed when either next changes.
	Changed() <-chan struct{}
}

// ServerTLS returns the configuration for a listener: TLS 1.3, and clients'
// certificates checked as auth says.
func ServerTLS(c Credentials, auth ClientAuth) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		ClientAuth:     map[ClientAuth]tls.ClientAuthType{NeedClient: tls.RequireAnyClientCert, WantClient: tls.RequestClientCert}[auth],
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.Certificate() },
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 {
				return nil
			}
			return c.Verify(s.PeerCertificates)
		},
	}
}

// ClientTLS returns the configuration for dialling a server that must have one
// of these names.
func ClientTLS(c Credentials, names ...string) *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		InsecureSkipVerify:   true, // VerifyConnection does it, with the roots of the moment
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.Certificate() },
		VerifyConnection:     func(s tls.ConnectionState) error { return c.Verify(s.PeerCertificates, names...) },
	}
}

// ClientAuth says whether a listener asks for certificates. One that is shown
// must always be trusted.
type ClientAuth uint8

// The choices, which a society file writes as "need", "want" and "none".
const (
	NeedClient ClientAuth = iota
	WantClient
	NoClient
)

var clientAuthWords = []string{"need", "want", "none"}

// MarshalText returns the word for the choice.
func (a ClientAuth) MarshalText() ([]byte, error) {
	if int(a) >= len(clientAuthWords) {
		return nil, fmt.Errorf("%d is not a ClientAuth", a)
	}
	return []byte(clientAuthWords[a]), nil
}

// UnmarshalText is the inverse of [ClientAuth.MarshalText].
func (a *ClientAuth) UnmarshalText(text []byte) error {
	i := slices.Index(clientAuthWords, string(text))
	if i < 0 {
		return fmt.Errorf("%.40q is not need, want or none", text)
	}
	*a = ClientAuth(i)
	return nil
}
