package tcp

import (
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/stream"
)

// tlsSettings are the keys of a "tls" link in a society file.
type tlsSettings struct {
	settings
	// Clients says whether a node that dials must show a certificate: "need" by
	// default, "want" or "none". With a secret it has to prove that in any case.
	Clients mts.ClientAuth `json:"clients"`
	// KeyStore and TrustStore name the node's own. The secret stands in for either.
	KeyStore   string `json:"keystore"`
	TrustStore string `json:"truststore"`
}

// TLSPlugin returns the link type "tls", which is "tcp" under TLS 1.3.
func TLSPlugin() mts.Plugin[mts.Link] { return mts.NewPlugin("tls", openTLS) }

func openTLS(s tlsSettings, env mts.Env) (mts.Link, error) {
	credentials, err := env.Credentials(s.KeyStore, s.TrustStore)
	if err != nil {
		return nil, err
	}
	link, err := s.open(env, stream.Config{Type: "tls", Cost: tlsCost, TLS: credentials, ClientAuth: s.Clients, HideCertificate: s.KeyStore == ""})
	if err == nil && s.Clients != mts.NeedClient && len(env.Secrets.All()) == 0 {
		env.Logger.Warn(`whoever reaches this link can claim to be any node; to prevent that, set a secret or "clients: need"`, "address", link.Address())
	}
	return link, err
}
