// Package pkitest makes the certificates that a user would bring, for tests.
package pkitest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

// Pair is a certificate and its key, both parsed and as PEM.
type Pair struct {
	Leaf      *x509.Certificate
	Cert, Key []byte
	signer    crypto.Signer
}

// Authority returns a new one.
func Authority(name string) *Pair {
	return (*Pair)(nil).Sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true}, nil)
}

// Issue returns a certificate for a node's name, or a host's.
func (p *Pair) Issue(name string) *Pair {
	return p.Sign(&x509.Certificate{DNSNames: []string{name}}, nil)
}

// Sign certifies a key, by default a new one and for a day. With a nil p the key signs for itself.
func (p *Pair) Sign(template *x509.Certificate, key crypto.Signer) *Pair {
	if key == nil {
		key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	}
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(24 * time.Hour)
	}
	if p == nil {
		p = &Pair{Leaf: template, signer: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, p.Leaf, key.Public(), p.signer))
	return &Pair{
		Leaf: must(x509.ParseCertificate(der)), signer: key,
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}),
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
