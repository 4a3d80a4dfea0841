package stream

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/rove-agents/rove/mts"
)

// startTLS puts TLS over the socket, and binds the rest of the handshake to it, so
// that nobody who holds a trusted certificate can relay that without the secret.
func (h *handshake) startTLS() error {
	h.tls = &tlsConn{below: &gatherer{socket: h.socket}}
	if h.dialled {
		h.certifiedAs = namesOf(h.peer.node, h.address)
		config := mts.ClientTLS(h.cfg.TLS, h.certifiedAs...)
		if len(h.secrets) > 0 {
			config.ServerName = knock(h.secrets[0], h.peer.node)
		}
		config.DynamicRecordSizingDisabled = true
		h.tls.Conn = tls.Client(h.tls.below, config)
	} else {
		h.tls.Conn = tls.Server(h.tls.below, h.serverTLS())
	}
	h.top = h.tls
	if err := h.tls.Handshake(); err != nil {
		if _, broken := errors.AsType[net.Error](err); !isAlert(err) && (broken || errors.Is(err, io.EOF)) {
			return err
		}
		return refuse("TLS (do the two nodes have the same secret, or trust each other's certificates?): %w", err)
	}
	state := h.tls.ConnectionState()
	h.chain = state.PeerCertificates
	binding, err := state.ExportKeyingMaterial("EXPORTER-rove-link", nil, 32)
	h.transcript.Write(binding)
	return err
}

// isAlert reports whether the other side ended TLS, for which package tls has no type.
func isAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

func (h *handshake) serverTLS() *tls.Config {
	config := mts.ServerTLS(h.cfg.TLS, h.cfg.ClientAuth)
	config.DynamicRecordSizingDisabled = true
	if h.cfg.HideCertificate {
		own := config.GetCertificate
		config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if slices.ContainsFunc(h.secrets, func(secret string) bool {
				return hmac.Equal([]byte(hello.ServerName), []byte(knock(secret, h.env.Node)))
			}) {
				return own(hello)
			}
			return h.decoy()
		}
	}
	return config
}

// knock is the server name by which a holder of the secret asks for a node's certificate.
func knock(secret, node string) string {
	return hex.EncodeToString(derive(secret, []byte(node), "knock")[:16])
}

// newDecoy returns a certificate that says nothing, and that nobody trusts.
func newDecoy() (*tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotAfter: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}

// checkClient holds a dialler to its certificate, if it has shown one.
func (h *handshake) checkClient(node string) (err error) {
	h.certifiedAs = namesOf(node, h.addressOf(node))
	if below, ok := h.socket.Conn.(interface{ Vouch(names ...string) error }); ok {
		err = below.Vouch(h.certifiedAs...)
	}
	if err == nil && len(h.chain) > 0 {
		err = h.cfg.TLS.Verify(h.chain, h.certifiedAs...)
	}
	if err != nil {
		return refuse("the certificate is not that of node %s: %w", node, err)
	}
	return nil
}

// namesOf returns those of which a node's certificate must have one.
func namesOf(node, address string) []string {
	if host := hostOf(address); host != "" {
		return []string{node, host}
	}
	return []string{node}
}

// hostOf returns the host of a URL or of host:port, and otherwise "".
func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u.Hostname()
	}
	host, _, _ := net.SplitHostPort(address)
	return host
}
