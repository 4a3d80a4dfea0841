// Package wire is the gossip port: one TCP and UDP port on which everything but
// a stream's version and nonce is sealed with a key of the society. Bytes from anyone
// else never reach a decoder that trusts a length.
package wire

import (
	"crypto/cipher"
	"fmt"
	"slices"

	"github.com/rove-agents/rove/internal/keyring"
)

// Version is the gossip protocol that this build speaks. Nodes that differ in
// it refuse each other.
const Version = 1

// sealOverhead is what sealing adds: a nonce and a tag.
const sealOverhead = 12 + 16

// keys are those of a list of secrets, in its order. The first seals, and any opens.
type keys struct {
	secrets []string
	// Those for streams do not depend on the society, whose name they hide.
	streams, packets []cipher.AEAD
}

// newKeys derives keys even from no secret. They then hide nothing, but still
// tell this society's traffic from another's, and from noise.
func newKeys(society string, secrets []string) *keys {
	k := &keys{secrets: slices.Clone(secrets)}
	if len(secrets) == 0 {
		secrets = []string{"the secret of a society that has none"}
	}
	for _, secret := range secrets {
		k.streams = append(k.streams, keyring.Cipher(secret, fmt.Sprintf("gossip %d streams", Version)))
		k.packets = append(k.packets, keyring.Cipher(secret, fmt.Sprintf("gossip %d packets of %s", Version, society)))
	}
	return k
}

func (cfg Config) secrets() []string {
	if cfg.Secrets == nil {
		return nil
	}
	return cfg.Secrets()
}

// keys returns those of the secrets as they are now.
func (p *Port) keys() *keys {
	k, secrets := p.derived.Load(), p.cfg.secrets()
	if k == nil || !slices.Equal(k.secrets, secrets) {
		k = newKeys(p.cfg.Society, secrets)
		p.derived.Store(k)
	}
	return k
}

// unseal returns the content, and the key that opened it or else nil.
func unseal(keys []cipher.AEAD, sealed, context []byte) ([]byte, cipher.AEAD) {
	for _, key := range keys {
		if plain, err := key.Open(nil, nil, sealed, context); err == nil {
			return plain, key
		}
	}
	return nil, nil
}
