// Package wire is the gossip port: one TCP and UDP port on which everything but
// a stream's first words is sealed with a key of the society. Bytes from anyone
// else never reach a decoder that trusts a length.
package wire

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
)

// Version is the gossip protocol that this build speaks. Nodes that differ in
// it refuse each other.
const Version = 1

// sealOverhead is what sealing adds: a nonce and a tag.
const sealOverhead = 12 + 16

// newKey derives a society's key. Without a secret it hides nothing, but still
// tells this society's traffic from another's, and from noise.
func newKey(society, secret string) (cipher.AEAD, error) {
	salt := fmt.Appendf(nil, "rove gossip %d", Version)
	key, err := hkdf.Key(sha256.New, []byte("secret:"+secret), salt, society, 32)
	if err != nil {
		return nil, fmt.Errorf("derive the gossip key: %w", err)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("derive the gossip key: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}
