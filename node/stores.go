package node

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/internal/suggest"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/society"
)

// stores are the paths of a configuration's key stores and trust stores, by name.
type stores struct {
	keys  map[string]society.KeyStore
	trust map[string][]string
}

func (n *Node) storesOf(config society.Node) stores {
	resolve := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(n.fileFolder, path)
	}
	s := stores{map[string]society.KeyStore{}, map[string][]string{}}
	for _, k := range config.KeyStores {
		s.keys[k.Name] = society.KeyStore{Name: k.Name, Cert: resolve(k.Cert), Key: resolve(k.Key)}
	}
	for _, t := range config.TrustStores {
		for _, path := range t.Certs {
			s.trust[t.Name] = append(s.trust[t.Name], resolve(path))
		}
	}
	return s
}

// checkSince reads the files of the stores that are not as in old.
func (s stores) checkSince(old stores) error {
	for _, name := range slices.Sorted(maps.Keys(s.keys)) {
		if k := s.keys[name]; k != old.keys[name] {
			if err := pki.CheckKeyPair(k.Cert, k.Key); err != nil {
				return fmt.Errorf("key store %s: %w", name, err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.trust)) {
		if !slices.Equal(s.trust[name], old.trust[name]) {
			if err := pki.CheckTrusted(s.trust[name]...); err != nil {
				return fmt.Errorf("trust store %s: %w", name, err)
			}
		}
	}
	return nil
}

// storeUse is the stores as one plug-in was given them, and those that it asked
// for. It may know their names from settings that the tree does not follow.
type storeUse struct {
	given stores

	mu          sync.Mutex
	keys, trust map[string]bool
}

func useOf(s stores) *storeUse {
	return &storeUse{given: s, keys: map[string]bool{}, trust: map[string]bool{}}
}

// holdsIn reports whether the plug-in would get the same files from next.
func (u *storeUse) holdsIn(next stores) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	for name := range u.keys {
		if u.given.keys[name] != next.keys[name] {
			return false
		}
	}
	for name := range u.trust {
		if !slices.Equal(u.given.trust[name], next.trust[name]) {
			return false
		}
	}
	return true
}

func (u *storeUse) files(keyStore, trustStore string) (pki.Files, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.keys[keyStore], u.trust[trustStore] = true, true
	key, hasKey := u.given.keys[keyStore]
	trusted, hasTrust := u.given.trust[trustStore]
	switch {
	case keyStore != "" && !hasKey:
		return pki.Files{}, fmt.Errorf("the node has no key store %.60q; %s", keyStore, suggest.Hint(keyStore, slices.Sorted(maps.Keys(u.given.keys))))
	case trustStore != "" && !hasTrust:
		return pki.Files{}, fmt.Errorf("the node has no trust store %.60q; %s", trustStore, suggest.Hint(trustStore, slices.Sorted(maps.Keys(u.given.trust))))
	}
	return pki.Files{Cert: key.Cert, Key: key.Key, Trusted: trusted}, nil
}

// credentials returns [mts.Env.Credentials] for one plug-in.
func (n *Node) credentials(u *storeUse) func(keyStore, trustStore string) (mts.Credentials, error) {
	return func(keyStore, trustStore string) (mts.Credentials, error) {
		files, err := u.files(keyStore, trustStore)
		if err != nil {
			return nil, err
		}
		return n.credentialsFrom(files)
	}
}
