package web

import (
	"crypto/x509"

	"github.com/rove-agents/rove/mts"
)

// credentials lets a trust store without a key store add to the secret. Nodes then
// show the secret's certificates, and only their proxies show the user's.
func credentials(s secureSettings, env mts.Env) (mts.Credentials, error) {
	stores, err := env.Credentials(s.KeyStore, s.TrustStore)
	if err != nil || s.KeyStore != "" || s.TrustStore == "" {
		return stores, err
	}
	secret, err := env.Credentials("", "")
	return trustBoth{stores, secret}, err
}

type trustBoth struct {
	mts.Credentials
	secret mts.Credentials
}

func (t trustBoth) Verify(chain []*x509.Certificate, names ...string) error {
	if t.secret.Verify(chain, names...) == nil {
		return nil
	}
	return t.Credentials.Verify(chain, names...)
}
