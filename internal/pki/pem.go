package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxChain is the most certificates that a node shows, or looks at.
const maxChain = 10

// CheckKeyPair says what keeps two files from being a key store.
func CheckKeyPair(cert, key string) error {
	_, err := openStore("", []string{cert, key}, parseKeyPair)
	return err
}

// CheckTrusted says what keeps files from being a trust store.
func CheckTrusted(paths ...string) error {
	_, err := openStore("", paths, parseTrusted)
	return err
}

func parseKeyPair(files []file) (*tls.Certificate, error) {
	cert, key := files[0], files[1]
	chain, err := cert.certificates()
	if err != nil {
		return nil, err
	}
	if len(chain) > maxChain {
		return nil, fmt.Errorf("%s has %d certificates; the limit is %d", cert.path, len(chain), maxChain)
	}
	if bytes.Contains(key.text, []byte("ENCRYPTED PRIVATE KEY-----")) || bytes.Contains(key.text, []byte("Proc-Type: 4,ENCRYPTED")) {
		return nil, fmt.Errorf("the key in %s has a passphrase; remove it with \"openssl pkey\"", key.path)
	}
	pair, err := tls.X509KeyPair(cert.text, key.text)
	if err != nil {
		return nil, fmt.Errorf("%s does not hold the key of the first certificate in %s: %w", key.path, cert.path, err)
	}
	pair.Leaf = chain[0]
	return &pair, cert.checkExpiry(chain[0])
}

// parseTrusted passes over expired certificates, which most bundles have, unless there are no others.
func parseTrusted(files []file) (*x509.CertPool, error) {
	pool, usable := x509.NewCertPool(), false
	var expired error
	for _, f := range files {
		certificates, err := f.certificates()
		if err != nil {
			return nil, err
		}
		for _, c := range certificates {
			if expired = f.checkExpiry(c); expired == nil {
				pool.AddCert(c)
				usable = true
			}
		}
	}
	if !usable {
		return nil, expired
	}
	return pool, nil
}

func (f file) checkExpiry(c *x509.Certificate) error {
	if time.Now().After(c.NotAfter) {
		return fmt.Errorf("%s: the certificate of %.100q expired at %s", f.path, c.Subject, c.NotAfter.Format(time.RFC3339))
	}
	return nil
}

// certificates returns at least one.
func (f file) certificates() (all []*x509.Certificate, err error) {
	blocks := 0
	for block, rest := pem.Decode(f.text); block != nil; block, rest = pem.Decode(rest) {
		if blocks++; block.Type != "CERTIFICATE" {
			continue
		}
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: certificate %d: %w", f.path, len(all)+1, err)
		}
		all = append(all, c)
	}
	switch {
	case blocks != bytes.Count(f.text, []byte("-----BEGIN")):
		return nil, fmt.Errorf("%s has a PEM block that is damaged or cut short", f.path)
	case len(all) == 0:
		return nil, fmt.Errorf("%s has no certificate in PEM form", f.path)
	}
	return all, nil
}

// verifyAgainst asks for no particular key usage, since one certificate serves a
// node as client, server and signer.
func verifyAgainst(trusted *x509.CertPool, chain []*x509.Certificate, names []string) error {
	leaf := chain[0]
	options := x509.VerifyOptions{Roots: trusted, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	if _, err := leaf.Verify(options); err != nil {
		return fmt.Errorf("the trust store does not vouch for the peer's certificate, of %.100q: %w", leaf.Subject, err)
	}
	if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (name == leaf.Subject.CommonName || slices.Contains(leaf.DNSNames, name) || leaf.VerifyHostname(name) == nil)
	}) {
		return fmt.Errorf("the peer's certificate, of %.100q, is not for %s", leaf.Subject, strings.Join(names, " or "))
	}
	return nil
}
