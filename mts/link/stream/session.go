package stream

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
)

// session is what a handshake has established.
type session struct {
	socket *socket
	top    net.Conn // the socket under all its layers
	// immediate writes to top without waiting; nil if a layer might.
	immediate func([]byte) (taken int, sent bool)
	dialled   bool
	peerRun   uint64

	streams     *streamSet
	streamNames []string

	// What the peer proved itself with. Each may be empty.
	secret      string
	chain       []*x509.Certificate
	certifiedAs []string
}

// valid returns why the session would no longer be agreed to, if so.
func (s *session) valid(l *link) error {
	if s.streams != l.streams.Load() {
		return errStreamsChanged
	}
	if all := l.env.Secrets.All(); !slices.Contains(all, s.secret) && (s.secret != "" || len(all) > 0) {
		return errors.New("the connection's secret is no longer accepted")
	}
	if len(s.chain) > 0 {
		if err := l.cfg.TLS.Verify(s.chain, s.certifiedAs...); err != nil {
			return fmt.Errorf("the peer's certificate is no longer trusted: %w", err)
		}
	}
	return nil
}

// release lets the stream aspects free what they hold.
func (s *session) release() {
	_ = s.socket.Close()
	_ = s.top.Close()
}

// changes returns the channels after which sessions have to be checked again.
func (l *link) changes() (secrets, credentials <-chan struct{}) {
	if l.cfg.TLS != nil {
		credentials = l.cfg.TLS.Changed()
	}
	return l.env.Secrets.Changed(), credentials
}

// recheck ends the connections that a change of secrets or certificates has outdated,
// and has diallers try the new ones at once.
func (l *link) recheck(secrets, credentials <-chan struct{}) {
	for {
		select {
		case <-secrets:
		case <-credentials:
		case <-l.ctx.Done():
			return
		}
		secrets, credentials = l.changes()
		for _, p := range l.allPeers() {
			if c := p.conn.Load(); c != nil {
				c.recheck()
			}
			p.hurry()
		}
	}
}

// recheck reports whether the connection may stay, and otherwise ends it.
func (c *conn) recheck() bool {
	err := c.valid(c.peer.link)
	if err != nil {
		c.close(err)
	}
	return err == nil
}
