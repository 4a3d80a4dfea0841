package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
)

// Derive returns the 32-byte key that a secret yields for one purpose. It tells
// nothing of the keys for other purposes.
func Derive(secret, purpose string) []byte {
	return must(hkdf.Key(sha256.New, []byte(secret), []byte("rove secret 1"), purpose, 32))
}

// Cipher returns AES-GCM under that key. It chooses its own nonces.
func Cipher(secret, purpose string) cipher.AEAD {
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(Derive(secret, purpose)))))
}

// must is for calls that fail only with sizes other than those given here.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// AdminToken returns what opens the admin API in place of a secret, and nothing else.
func AdminToken(secret string) string { return hex.EncodeToString(Derive(secret, "admin token")) }

// MetricsToken returns what opens only the admin API's /metrics.
func MetricsToken(secret string) string { return hex.EncodeToString(Derive(secret, "metrics token")) }
