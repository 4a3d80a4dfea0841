package pki

import (
	"testing"

	"github.com/rove-agents/rove/internal/pki/pkitest"
)

func FuzzFiles(f *testing.F) {
	pair := pkitest.Authority("ca")
	f.Add(pair.Cert, pair.Key)
	f.Add(pair.Cert[:100], pair.Cert)
	f.Fuzz(func(t *testing.T, cert, key []byte) {
		files := []file{{"cert", cert}, {"key", key}}
		if got, err := parseKeyPair(files); err == nil && (got.Leaf == nil || got.PrivateKey == nil) {
			t.Error("half of a pair was accepted")
		}
		if pool, err := parseTrusted(files); (pool == nil) == (err == nil) {
			t.Errorf("got %v, %v", pool, err)
		}
	})
}
