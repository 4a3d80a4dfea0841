package pki_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/internal/pki/pkitest"
)

func write(t *testing.T, dir, name string, parts ...[]byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, slices.Concat(parts...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestATrustStoreTakesChainsAndPinnedCertificates(t *testing.T) {
	dir, root := t.TempDir(), pkitest.Authority("root")
	middle := root.Sign(&x509.Certificate{Subject: pkix.Name{CommonName: "middle"}, IsCA: true, BasicConstraintsValid: true}, nil)
	pinned := pkitest.Authority("elsewhere").Issue("p")
	trusted := []string{write(t, dir, "root", root.Cert), write(t, dir, "pinned", pinned.Cert)}
	judge := must(keeper(t, "j", keyring.New("secret")).Credentials(pki.Files{Trusted: trusted}))
	for _, key := range []crypto.Signer{nil, must(rsa.GenerateKey(rand.Reader, 1024)), ed25519.NewKeyFromSeed(make([]byte, 32))} {
		pair := middle.Sign(&x509.Certificate{Subject: pkix.Name{CommonName: "a"}, IPAddresses: []net.IP{{10, 0, 0, 1}}}, key)
		both := write(t, dir, "both", pair.Key, pair.Cert, middle.Cert)
		chain := chainOf(must(keeper(t, "a", keyring.New()).Credentials(pki.Files{Cert: both, Key: both, Trusted: trusted})))
		says(t, judge.Verify(chain, "a"), "")
		says(t, judge.Verify(chain, "b", "10.0.0.1"), "")
		says(t, judge.Verify(chain, "b", "10.0.0.2"), "is not for b or 10.0.0.2")
		says(t, judge.Verify(chain[:1]), "does not vouch")
	}
	says(t, judge.Verify([]*x509.Certificate{pinned.Leaf}, "p"), "")
	says(t, judge.Verify([]*x509.Certificate{pinned.Issue("q").Leaf, pinned.Leaf}), "does not vouch")
	says(t, judge.Verify(chainOf(judge)), "does not vouch")
}

func TestAKeyStoreCanGoWithTheSecretsTrust(t *testing.T) {
	pair := pkitest.Authority("ca").Issue("a")
	both := write(t, t.TempDir(), "both", pair.Cert, pair.Key)
	synctest.Test(t, func(t *testing.T) {
		ring := keyring.New("old")
		c := must(keeper(t, "a", ring).Credentials(pki.Files{Cert: both, Key: both}))
		peer, changed := chainOf(must(keeper(t, "b", ring).Credentials(pki.Files{}))), c.Changed()
		says(t, c.Verify(peer, "b"), "")
		ring.Set("new")
		<-changed
		says(t, c.Verify(peer, "b"), "does not come from")
		if !chainOf(c)[0].Equal(pair.Leaf) {
			t.Error("the node does not show the certificate of its key store")
		}
	})
}

func TestFaultyFilesAreNamed(t *testing.T) {
	dir, ca := t.TempDir(), pkitest.Authority("ca")
	good, stale := ca.Issue("a"), ca.Sign(&x509.Certificate{NotAfter: time.Now().Add(-time.Hour)}, nil)
	for want, pair := range map[string][2][]byte{
		"key does not hold the key":  {good.Cert, ca.Key},
		"cert: the certificate of":   {stale.Cert, stale.Key},
		"cert has no certificate":    {good.Key, good.Cert},
		"cert has a PEM block":       {slices.Concat(good.Cert, ca.Cert[:99]), good.Key},
		"cert has 11 certificates":   {bytes.Repeat(good.Cert, 11), good.Key},
		"cert is over the limit":     {make([]byte, 1<<20+1), good.Key},
		"key has a passphrase":       {good.Cert, bytes.ReplaceAll(good.Key, []byte("PRIVATE"), []byte("ENCRYPTED PRIVATE"))},
		"cert: certificate 1: x509:": {bytes.ReplaceAll(good.Key, []byte("PRIVATE KEY"), []byte("CERTIFICATE")), good.Key},
	} {
		says(t, pki.CheckKeyPair(write(t, dir, "cert", pair[0]), write(t, dir, "key", pair[1])), want)
	}
	says(t, pki.CheckTrusted(filepath.Join(dir, "absent")), "absent")
	says(t, pki.CheckTrusted(dir), "not a regular file")
	says(t, pki.CheckTrusted(write(t, dir, "cas", stale.Cert)), "expired at")
	says(t, pki.CheckTrusted(write(t, dir, "cas", ca.Cert, stale.Cert)), "")
}

func TestFilesAreReloadedOnceTheyAreWhole(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		k := pki.NewKeeper("a", keyring.New(), slog.New(slog.NewTextHandler(&log, nil)))
		defer func() { _ = k.Close() }()
		ca, next := pkitest.Authority("ca"), pkitest.Authority("next")
		first, second, third := ca.Issue("a"), ca.Issue("a"), next.Issue("a")
		// As Kubernetes does it: the files are reached through a link that is swapped.
		live := filepath.Join(dir, "live")
		publish := func(name string, pair, authority *pkitest.Pair) {
			folder := filepath.Join(dir, name)
			says(t, os.Mkdir(folder, 0o700), "")
			write(t, folder, "cert", pair.Cert)
			write(t, folder, "key", pair.Key)
			write(t, folder, "ca", authority.Cert)
			if err := os.Symlink(name, live+".new"); err != nil {
				t.Skip(err)
			}
			says(t, os.Rename(live+".new", live), "")
		}
		publish("1", first, ca)
		c := must(k.Credentials(pki.Files{Cert: filepath.Join(live, "cert"), Key: filepath.Join(live, "key"), Trusted: []string{filepath.Join(live, "ca")}}))
		expect := func(pair *pkitest.Pair, announced bool) {
			t.Helper()
			changed := c.Changed()
			time.Sleep(10 * time.Second)
			synctest.Wait()
			if !chainOf(c)[0].Equal(pair.Leaf) || closed(changed) != announced {
				t.Errorf("the certificate is not the one expected, or its announcement was not %v", announced)
			}
			says(t, c.Verify(chainOf(c), "a"), "")
		}
		write(t, live, "cert", second.Cert)
		expect(first, false)
		write(t, live, "key", second.Key)
		expect(second, true)
		write(t, live, "ca", next.Cert, ca.Cert[:200])
		expect(second, false)
		publish("2", third, next)
		expect(third, true)
		says(t, c.Verify([]*x509.Certificate{second.Leaf}), "does not vouch")
		if strings.Count(log.String(), "WARN") != 2 {
			t.Errorf("each fault deserves one warning:\n%s", &log)
		}
	})
}
