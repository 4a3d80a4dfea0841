package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/keyring"
)

const readyPath = "/readyz"

// guard turns away web pages, and callers without the secret.
type guard struct {
	secrets  func() []string
	loopback bool
	host     string // as the listening address was written
	next     http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	secrets := g.secrets()
	guarded := len(secrets) > 0 && r.URL.Path != readyPath && r.URL.Path != healthPath
	switch {
	case g.loopback && !g.isOwn(r.Host):
		// A page whose own name has been pointed at 127.0.0.1 is not cross-origin.
		failWith(w, http.StatusForbidden, fault.Refused.New("the admin API is on loopback, and does not answer for host %q", r.Host))
	case len(secrets) == 0 && g.mayBeRebound(r):
		failWith(w, http.StatusForbidden, fault.Refused.New("the admin API has no secret, so a browser must call it by its IP address, not as %q", r.Host))
	case crossOrigin(r) && !followedLink(r):
		failWith(w, http.StatusForbidden, fault.Refused.New("the admin API takes no requests from another origin"))
	case guarded && !g.loopback && !encrypted(r):
		failWith(w, http.StatusForbidden, fault.Refused.New("the admin API is open to other machines, so it takes only https:// and the society's secret; commands take that from ROVE_SECRET"))
	case beforeSignIn(r):
		g.next.ServeHTTP(w, r)
	case guarded && !bears(r, secrets):
		w.Header().Set("WWW-Authenticate", "Bearer")
		failWith(w, http.StatusUnauthorized, errSecret)
	case guarded && (r.Method == http.MethodGet || r.URL.Path == root+takePath):
		g.serveWhileAccepted(w, r)
	default:
		g.next.ServeHTTP(w, r)
	}
}

// recheckEvery is how often a request that goes on, such as a stream, is checked again.
const recheckEvery = time.Second

var errWithdrawn = fault.Refused.New("the token is no longer accepted")

// serveWhileAccepted ends a request whose token a rotation has withdrawn.
func (g guard) serveWhileAccepted(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancelCause(r.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	asked := r.Clone(ctx)
	watching.Go(func() {
		defer cancel(errWithdrawn)
		for ctx.Err() == nil && bears(asked, g.secrets()) {
			select {
			case <-ctx.Done():
			case <-time.After(recheckEvery):
			}
		}
	})
	g.next.ServeHTTP(w, r.WithContext(ctx))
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

// bears reports whether a request has one of the secrets, or a token that is good for its path.
func bears(r *http.Request, secrets []string) bool {
	accepted := slices.Clone(secrets)
	for _, secret := range secrets {
		accepted = append(accepted, keyring.AdminToken(secret))
		if r.URL.EscapedPath() == "/metrics" {
			accepted = append(accepted, keyring.MetricsToken(secret))
		}
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return (among(accepted, token) || isSession(token, secrets, time.Now())) && strings.EqualFold(scheme, "Bearer")
}

// among compares digests, so that not even a secret's length shows in the time taken.
func among(secrets []string, given string) bool {
	got, found := sha256.Sum256([]byte(given)), 0
	for _, secret := range secrets {
		want := sha256.Sum256([]byte(secret))
		found |= subtle.ConstantTimeCompare(got[:], want[:])
	}
	return found == 1
}
