package pki

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
)

// What is derived from a secret ends with that secret, and so depends on no clock.
var (
	always = time.Unix(0, 0)
	never  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// authority certifies the nodes that have one secret.
type authority struct {
	key    ed25519.PrivateKey
	public ed25519.PublicKey
	naming []byte
}

func newAuthority(secret string) authority {
	key := ed25519.NewKeyFromSeed(keyring.Derive(secret, "node authority"))
	return authority{key, ed25519.PublicKey(key[ed25519.SeedSize:]), keyring.Derive(secret, "node names")}
}

// alias stands for a node's name in a certificate, which any caller is shown.
// It depends on the certified key, so that it differs from run to run.
func (a authority) alias(node string, key ed25519.PublicKey) string {
	mac := hmac.New(sha256.New, a.naming)
	mac.Write(key)
	mac.Write([]byte(node))
	return hex.EncodeToString(mac.Sum(nil)[:24])
}

// issue certifies a new key for a node.
func (a authority) issue(node string) (*tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: a.alias(node, public)}, NotBefore: always, NotAfter: never,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &x509.Certificate{Subject: pkix.Name{CommonName: "society"}}, public, a.key)
	if err != nil {
		return nil, fmt.Errorf("make the node's certificate: %w", err)
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}, err
}

// derived is what the ring's secrets yield, made again when they change.
type derived struct {
	node string
	ring *keyring.Ring

	mu          sync.Mutex
	secrets     []string
	authorities []authority
	own         *tls.Certificate
}

// refresh must be called with the lock held.
func (d *derived) refresh() {
	secrets := d.ring.All()
	if slices.Equal(secrets, d.secrets) {
		return
	}
	if len(secrets) == 0 || len(d.secrets) == 0 || secrets[0] != d.secrets[0] {
		d.own = nil
	}
	d.secrets, d.authorities = secrets, nil
	for _, secret := range secrets {
		d.authorities = append(d.authorities, newAuthority(secret))
	}
}

func (d *derived) certificate() (_ *tls.Certificate, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.refresh(); len(d.authorities) == 0 {
		return nil, errors.New("the society has no secret")
	}
	if d.own == nil {
		d.own, err = d.authorities[0].issue(d.node)
	}
	return d.own, err
}

func (d *derived) verify(leaf *x509.Certificate, names []string) error {
	d.mu.Lock()
	d.refresh()
	authorities := d.authorities
	d.mu.Unlock()

	key, ok := leaf.PublicKey.(ed25519.PublicKey)
	i := slices.IndexFunc(authorities, func(a authority) bool {
		return ok && ed25519.Verify(a.public, leaf.RawTBSCertificate, leaf.Signature)
	})
	if i < 0 {
		return errors.New("the peer's certificate does not come from this node's secret")
	}
	if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return authorities[i].alias(name, key) == leaf.Subject.CommonName
	}) {
		return fmt.Errorf("the peer's certificate is another node's, and not for %s", strings.Join(names, " or "))
	}
	return nil
}
