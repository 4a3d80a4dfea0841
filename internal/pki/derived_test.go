package pki_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/internal/pki/pkitest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// says checks for a part of an error's text, or for no error.
func says(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func keeper(t *testing.T, node string, ring *keyring.Ring) *pki.Keeper {
	k := pki.NewKeeper(node, ring, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = k.Close() })
	return k
}

func parsed(c *tls.Certificate) []*x509.Certificate {
	return must(x509.ParseCertificates(bytes.Join(c.Certificate, nil)))
}

func chainOf(c *pki.Credentials) []*x509.Certificate { return parsed(must(c.Certificate())) }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestASecretCertifiesANodeWithoutNamingIt(t *testing.T) {
	of := func(node, secret string) *pki.Credentials {
		return must(keeper(t, node, keyring.New(secret)).Credentials(pki.Files{}))
	}
	chain, judge := chainOf(of("warehouse", "one")), of("till", "one")
	says(t, judge.Verify(chain), "")
	says(t, judge.Verify(chain, "10.0.0.1", "warehouse"), "")
	says(t, judge.Verify(chain, "till"), "not for till")
	says(t, judge.Verify(chain, chain[0].Subject.CommonName), "another node's")
	says(t, judge.Verify(nil), "no certificate")
	says(t, judge.Verify([]*x509.Certificate{pkitest.Authority("warehouse").Leaf, chain[0]}), "does not come from")
	says(t, of("till", "two").Verify(chain), "does not come from")
	if bytes.Contains(chain[0].Raw, []byte("warehouse")) || chainOf(of("warehouse", "one"))[0].Subject.CommonName == chain[0].Subject.CommonName {
		t.Errorf("the certificate gives the node away: %q", chain[0].Raw)
	}
	_, err := keeper(t, "a", keyring.New()).Credentials(pki.Files{})
	says(t, err, "needs a secret")
}

func TestCredentialsFollowTheRing(t *testing.T) {
	ring := keyring.New("old")
	c := must(keeper(t, "a", ring).Credentials(pki.Files{}))
	before, changed := chainOf(c), c.Changed()
	if ring.Set("old", "new"); !closed(changed) || !chainOf(c)[0].Equal(before[0]) {
		t.Error("accepting a secret must be announced, and must keep the certificate")
	}
	ring.Set("new", "old")
	says(t, c.Verify(before, "a"), "")
	after := chainOf(c)
	ring.Set("new")
	says(t, c.Verify(after, "a"), "")
	says(t, c.Verify(before, "a"), "does not come from")
}

func TestTheAdminCertificateServesEachSecretAndStockClients(t *testing.T) {
	chain := parsed(must(pki.AdminCertificate([]string{"old", "new"}, "", net.IPv4(10, 0, 0, 1))))
	for secret, want := range map[string]bool{"old": true, "new": true, "other": false} {
		if got, ok := pki.AdminSecret(chain, []string{"wrong", secret}); ok != want || ok && got != secret {
			t.Errorf("%s: got %q, %v", secret, got, ok)
		}
	}
	own := parsed(must(pki.AdminCertificate([]string{"other"}, "", nil)))
	if _, ok := pki.AdminSecret(append(own, chain...), []string{"new"}); ok {
		t.Error("certificates of another server's key were taken as proof")
	}

	roots, authority := x509.NewCertPool(), must(pki.AdminAuthority("old"))
	if !roots.AppendCertsFromPEM(authority) || !bytes.Equal(authority, must(pki.AdminAuthority("old"))) {
		t.Fatal("the authority is unreadable, or differs from call to call")
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: "10.0.0.1"})
	says(t, err, "")
	_, err = parsed(must(pki.AdminCertificate([]string{"old"}, "shop.example", nil)))[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: "shop.example"})
	says(t, err, "")
}
