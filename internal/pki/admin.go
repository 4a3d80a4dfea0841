package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"slices"

	"github.com/rove-agents/rove/internal/keyring"
)

// adminAuthority returns the one that a secret yields for the admin API, unsigned.
// It is not that of the links, and uses P-256, since browsers take no Ed25519.
func adminAuthority(secret string) (*x509.Certificate, *ecdsa.PrivateKey) {
	for try := 0; ; try++ {
		key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), keyring.Derive(secret, fmt.Sprint("admin authority ", try)))
		if err != nil { // one number in 2^32 is too large
			continue
		}
		id := keyring.Derive(secret, "admin authority's id")[:20]
		return &x509.Certificate{
			SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "Rove admin " + hex.EncodeToString(id[:4])}, SubjectKeyId: id,
			NotBefore: always, NotAfter: never,
			IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		}, key
	}
}

// AdminAuthority returns, as PEM, the certificate by which any client can verify
// the admin API of nodes that use a secret. It is the same at every call.
func AdminAuthority(secret string) ([]byte, error) {
	authority, key := adminAuthority(secret)
	der, err := x509.CreateCertificate(nil, authority, authority, key.Public(), key) // with no randomness, as in RFC 6979
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}

// AdminCertificate returns one for the name and the address by which a client has
// called, so that it tells the client nothing. Its key is certified once by each
// secret, for the clients that have just one of them during a rotation.
func AdminCertificate(secrets []string, name string, ip net.IP) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Rove admin API"}, NotBefore: always, NotAfter: never,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, // as through a tunnel
	}
	if name != "" {
		leaf.DNSNames = []string{name}
	} else if ip != nil {
		leaf.IPAddresses = append(leaf.IPAddresses, ip)
	}
	certificate := &tls.Certificate{PrivateKey: key}
	for _, secret := range secrets {
		authority, signer := adminAuthority(secret)
		der, err := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), signer)
		if err != nil {
			return nil, err
		}
		certificate.Certificate = append(certificate.Certificate, der)
	}
	return certificate, nil
}

// AdminSecret returns which of some secrets the server that showed a chain has.
func AdminSecret(chain []*x509.Certificate, secrets []string) (string, bool) {
	for _, secret := range secrets {
		_, key := adminAuthority(secret)
		if slices.ContainsFunc(chain[:min(len(chain), maxChain)], func(c *x509.Certificate) bool {
			digest := sha256.Sum256(c.RawTBSCertificate)
			return bytes.Equal(c.RawSubjectPublicKeyInfo, chain[0].RawSubjectPublicKeyInfo) && ecdsa.VerifyASN1(&key.PublicKey, digest[:], c.Signature)
		}) {
			return secret, true
		}
	}
	return "", false
}
