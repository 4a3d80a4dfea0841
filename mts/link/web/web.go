// Package web has the links "http" and "https". Each exchange is a short POST, so
// they work through an ordinary reverse proxy.
package web

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
	"github.com/rove-agents/rove/mts/link/internal/sockets"
	"github.com/rove-agents/rove/mts/link/rpc"
)

const (
	// path follows the link's URL, so that a proxy has no slash to redirect to.
	path        = "/exchange"
	contentType = "application/x-protobuf"
	// maxURL leaves room for the node's other addresses in gossip.
	maxURL = 200
)

// settings are the keys of an "http" link in a society file.
type settings struct {
	// Listen is 127.0.0.1 and a free port by default.
	Listen string `json:"listen"`
	// Advertise is the host and port that other nodes dial; by default those listened on.
	Advertise string `json:"advertise"`
	// URL takes the place of Advertise for a node behind a proxy. It may have a path.
	URL string `json:"url"`
	// Cost is 30 for "http" and 25 for "https" by default.
	Cost *int `json:"cost"`
}

// secureSettings are the keys of an "https" link in a society file.
type secureSettings struct {
	settings
	// Clients says whether callers show certificates: "need" (the default), "want" or "none".
	Clients mts.ClientAuth `json:"clients"`
	// KeyStore and TrustStore name the node's stores. The secret stands in for either.
	KeyStore   string `json:"keystore"`
	TrustStore string `json:"truststore"`
	// Offload says that a proxy on this machine ends TLS at URL, and that the
	// link listens for it in plain HTTP, on loopback.
	Offload bool `json:"offload"`
}

func (s settings) Check() error { return s.checkFor("http") }

func (s settings) checkFor(scheme string) error {
	if err := stock.CheckCost(s.Cost); err != nil || s.URL == "" {
		return err
	}
	if s.Advertise != "" {
		return errors.New("url and advertise say the same thing; give one")
	}
	if _, err := parseURL(s.URL, scheme); err != nil {
		return fmt.Errorf("url: %w", err)
	}
	return nil
}

func (s secureSettings) Check() error {
	host, _, _ := net.SplitHostPort(cmp.Or(s.Listen, "localhost:0"))
	switch {
	case !s.Offload:
	case s.URL == "":
		return errors.New("offload: set url to where the proxy listens")
	case s.Clients != mts.NoClient:
		return errors.New("offload: the link will see no certificates; set clients: none")
	case !netx.Loopback(host):
		return fmt.Errorf("offload: plain HTTP at %s would leave this machine; listen on loopback", s.Listen)
	}
	return s.checkFor("https")
}

// HTTP returns the link type "http".
func HTTP() mts.Plugin[mts.Link] {
	return mts.NewPlugin("http", func(s settings, env mts.Env) (mts.Link, error) {
		return (&link{env: env, scheme: "http"}).open(s, 30)
	})
}

// HTTPS returns the link type "https".
func HTTPS() mts.Plugin[mts.Link] { return mts.NewPlugin("https", secure) }

type link struct {
	env         mts.Env
	scheme      string
	proxied     bool
	credentials mts.Credentials
	serverTLS   *tls.Config // nil if the listener is plain
	sockets     *sockets.Set
}

func secure(s secureSettings, env mts.Env) (_ mts.Link, err error) {
	l := &link{env: env, scheme: "https", proxied: s.URL != ""}
	if l.credentials, err = credentials(s, env); err != nil {
		return nil, err
	}
	if !s.Offload {
		l.serverTLS = mts.ServerTLS(l.credentials, s.Clients)
	}
	return l.open(s.settings, 25)
}

func (l *link) open(s settings, defaultCost int) (_ mts.Link, err error) {
	if s.URL != "" {
		u, _ := url.Parse(s.URL)                          // Check has passed it
		s.Advertise = net.JoinHostPort(u.Hostname(), "0") // so that a wildcard may be listened on
	}
	if l.sockets, err = sockets.Listen(l.env, s.Listen, s.Advertise, l.credentials); err != nil {
		return nil, err
	}
	return rpc.New(l.env, rpc.Config{
		Type: l.scheme, Cost: *cmp.Or(s.Cost, &defaultCost), Address: cmp.Or(s.URL, l.sockets.Address), Encrypted: l.credentials != nil,
		Serve: l.serve, Connect: l.connect,
	}), nil
}

// parseURL does not repeat the text in its errors, since it may hold a password.
func parseURL(text, scheme string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case len(text) > maxURL:
		return nil, fmt.Errorf("it is over %d bytes", maxURL)
	case err != nil || u.Scheme != scheme || u.Hostname() == "":
		return nil, fmt.Errorf("it must look like %s://host:port/path", scheme)
	case u.User != nil || strings.ContainsAny(text, "?#"):
		return nil, errors.New("it may have no user, query or fragment")
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16); err != nil || u.Port() == "0" {
		return nil, errors.New("its port must be from 1 to 65535")
	}
	return u, nil
}
