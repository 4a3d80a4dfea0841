package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
)

const readyPath = "/readyz"

// guard turns away web pages, and callers without the secret.
type guard struct {
	secret   string
	loopback bool
	host     string // as the listening address was written
	next     http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case g.loopback && !g.isOwn(r.Host):
		// A page whose own name has been pointed at 127.0.0.1 is not cross-origin.
		failWith(w, http.StatusForbidden, fault.Refused.New("the admin API is on loopback, and does not answer for host %q", r.Host))
	case crossOrigin(r):
		failWith(w, http.StatusForbidden, fault.Refused.New("the admin API takes no requests from another origin"))
	case g.secret != "" && r.URL.Path != readyPath && !g.bearsSecret(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		failWith(w, http.StatusUnauthorized, fault.Refused.New("the society's secret is missing or wrong; commands take it from ROVE_SECRET"))
	default:
		g.next.ServeHTTP(w, r)
	}
}

// isOwn ignores the port, which a tunnel may have changed.
func (g guard) isOwn(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, g.host)
}

func crossOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}

// bearsSecret compares digests, so that not even the secret's length shows in the time taken.
func (g guard) bearsSecret(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(bearerToken(g.secret)))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// bearerToken is the secret itself, unless a header cannot carry that, as when it
// was read from a file with its line end.
func bearerToken(secret string) string {
	if strings.ContainsFunc(secret, func(r rune) bool { return r < ' ' || r == 0x7f }) || strings.Trim(secret, " ") != secret {
		return url.PathEscape(secret)
	}
	return secret
}
