// Package keyring holds a society's secrets while a node runs.
package keyring

import (
	"slices"
	"strings"
	"sync"
)

// MinSecret is the fewest bytes that a secret may have.
const MinSecret = 16

// MaxSecrets bounds a ring, in which unfinished rotations pile them up.
const MaxSecrets = 4

// Ring is the secrets that a node accepts. The first is the one that it uses, and
// there are more only during a rotation. The zero value has none.
type Ring struct {
	mu      sync.Mutex
	secrets []string
	changed chan struct{}
}

// New returns a ring of those secrets that are not empty.
func New(secrets ...string) *Ring {
	r := new(Ring)
	r.Set(secrets...)
	return r
}

// All returns the secrets, which must not be changed.
func (r *Ring) All() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.secrets
}

// Changed returns a channel that is closed at the next [Ring.Set].
func (r *Ring) Changed() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.changed
}

// Set replaces the secrets.
func (r *Ring) Set(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secrets = slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return s == "" })
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// Split returns the secrets of a text such as ROVE_SECRET, which has commas between them.
func Split(text string) (secrets []string) {
	for secret := range strings.SplitSeq(text, ",") {
		if secret = strings.TrimSpace(secret); secret != "" {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}
