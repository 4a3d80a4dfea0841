// Package pki gives a node its certificates, and says which it trusts: either
// derived from the society's secrets, or read from the user's PEM files.
package pki

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
)

// lookEvery is how often files are read. A change counts once two looks agree.
const lookEvery = time.Second

// Files names the user's own certificates. The secret stands in for a half that is empty.
type Files struct {
	// Cert has the node's chain, leaf first, and Key its private key. They may be one file.
	Cert, Key string
	// Trusted have authorities, or certificates that are trusted one by one.
	Trusted []string
}

// Keeper makes one node's credentials, and keeps them up to date until it is closed.
type Keeper struct {
	ring    *keyring.Ring
	derived *derived
	logger  *slog.Logger

	mu       sync.Mutex
	made     []*Credentials
	ctx      context.Context
	cancel   context.CancelFunc
	watchers sync.WaitGroup
}

// NewKeeper returns the keeper for a node. The logger hears of files that change.
func NewKeeper(node string, ring *keyring.Ring, logger *slog.Logger) *Keeper {
	k := &Keeper{ring: ring, derived: &derived{node: node, ring: ring}, logger: logger}
	k.ctx, k.cancel = context.WithCancel(context.Background())
	return k
}

// Credentials reads the files, and says what is wrong with them. Calls with the
// same files share one result.
func (k *Keeper) Credentials(f Files) (*Credentials, error) {
	c := &Credentials{files: f, derived: k.derived, changed: make(chan struct{})}
	rotated := k.ring.Changed()
	err := c.open(len(k.ring.All()) > 0)
	if err != nil || c.key == nil && c.trust == nil {
		return c, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if i := slices.IndexFunc(k.made, func(old *Credentials) bool {
		return old.files.Cert == f.Cert && old.files.Key == f.Key && slices.Equal(old.files.Trusted, f.Trusted)
	}); i >= 0 {
		return k.made[i], nil
	}
	if k.made = append(k.made, c); k.ctx.Err() == nil {
		k.watchers.Go(func() { k.watch(c, rotated) })
	}
	return c, nil
}

func (k *Keeper) watch(c *Credentials, rotated <-chan struct{}) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		var changed bool
		select {
		case <-k.ctx.Done():
			return
		case <-rotated:
			rotated, changed = k.ring.Changed(), c.key == nil || c.trust == nil
		case <-ticker.C:
			newKey, newTrust := c.key.look(k.logger), c.trust.look(k.logger)
			changed = newKey || newTrust
		}
		if changed {
			c.mu.Lock()
			close(c.changed)
			c.changed = make(chan struct{})
			c.mu.Unlock()
		}
	}
}

// Close stops following files. Credentials keep what they last read.
func (k *Keeper) Close() error {
	k.mu.Lock()
	k.cancel()
	k.mu.Unlock()
	k.watchers.Wait()
	return nil
}

// Credentials are a node's certificate and those that it trusts, as they are now.
type Credentials struct {
	files   Files
	derived *derived
	key     *store[tls.Certificate] // nil where the secret stands in
	trust   *store[x509.CertPool]

	mu      sync.Mutex
	changed chan struct{}
}

func (c *Credentials) open(hasSecret bool) (err error) {
	f := c.files
	if !hasSecret && (f.Cert == "" || len(f.Trusted) == 0) {
		return errors.New("it needs a secret, or a key store and a trust store")
	}
	if f.Cert != "" {
		if c.key, err = openStore("key store", []string{f.Cert, f.Key}, parseKeyPair); err != nil {
			return err
		}
	}
	if len(f.Trusted) > 0 {
		c.trust, err = openStore("trust store", f.Trusted, parseTrusted)
	}
	return err
}

// Certificate returns the node's own.
func (c *Credentials) Certificate() (*tls.Certificate, error) {
	if c.key == nil {
		return c.derived.certificate()
	}
	return c.key.current.Load(), nil
}

// Verify checks a chain, leaf first. If any names are given, the leaf must be for one of them.
func (c *Credentials) Verify(chain []*x509.Certificate, names ...string) error {
	switch {
	case len(chain) == 0:
		return errors.New("the peer showed no certificate")
	case len(chain) > maxChain:
		return fmt.Errorf("the peer showed %d certificates; the limit is %d", len(chain), maxChain)
	case c.trust == nil:
		return c.derived.verify(chain[0], names)
	}
	return verifyAgainst(c.trust.current.Load(), chain, names)
}

// Changed returns a channel that is closed at the next rotation or reload.
func (c *Credentials) Changed() <-chan struct{} {
	if c.key == nil && c.trust == nil {
		return c.derived.ring.Changed()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
}
