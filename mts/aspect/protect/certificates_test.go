package protect_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/protect"
	"github.com/rove-agents/rove/society"
)

// folder has self-signed certificates and their keys.
type folder struct {
	t    *testing.T
	path string
}

func (f folder) file(name string) string { return filepath.Join(f.path, name) }

// issue writes FILE.crt and FILE.key for a node, with a new Ed25519 key if key is nil.
func (f folder) issue(file, node string, key crypto.Signer) {
	f.t.Helper()
	if key == nil {
		_, key, _ = ed25519.GenerateKey(nil)
	}
	template := &x509.Certificate{DNSNames: []string{node}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = node
	certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err2 := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(err1, err2,
		os.WriteFile(f.file(file+".crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(f.file(file+".key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600),
	); err != nil {
		f.t.Fatal(err)
	}
}

func (f folder) stores(own, trusted string) string {
	return fmt.Sprintf("keystores: [{name: own, cert: %q, key: %q}], truststores: [{name: peers, certs: [%q]}], ",
		f.file(own+".crt"), f.file(own+".key"), f.file(trusted+".crt"))
}

const withStores = "signing, keystore: own, truststore: peers"

func TestSignersShowTheirOwnCertificates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := folder{t, t.TempDir()}
		f.issue("a", "a", nil)
		f.issue("b", "b", nil)
		p := start(t, "", f.stores("a", "b")+over("tcp", withStores), f.stores("b", "a")+over("tcp", withStores))
		p.exchange(5)
		p.awaitStreams("signing+certificates")

		f.issue("a", "a", nil) // so that b no longer trusts the key of the connection
		p.Await(func() error {
			if r := report[protect.Report](p, "b", "signing"); !strings.Contains(r.LastRefusal, "the signer's certificate") {
				return fmt.Errorf("%+v", r)
			}
			return nil
		})
		p.exchange(5)
	})
}

func TestASignerMustBeTrustedAsItsNode(t *testing.T) {
	for _, c := range []struct{ shown, trusted string }{{"b", "c"}, {"c", "c"}} {
		synctest.Test(t, func(t *testing.T) {
			f := folder{t, t.TempDir()}
			for _, name := range []string{"a", "b", "c"} {
				f.issue(name, name, nil)
			}
			p := start(t, "", f.stores("a", c.trusted)+over("tcp"), f.stores(c.shown, "a")+over("tcp"))
			p.mustEdit("a", society.Add, "", "{type: "+withStores+"}")
			p.mustEdit("b", society.Add, "", "{type: "+withStores+"}")
			p.send(1)
			p.awaitWay(func(w mts.Way) bool { return strings.Contains(w.Problem, "the signer's certificate") })
			p.left.ExpectNothing(3 * time.Second)
			p.right.ExpectNothing(0)
		})
	}
}

func TestSigningNeedsAnEd25519KeyAndBothStores(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := folder{t, t.TempDir()}
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		f.issue("a", "a", key)
		p := start(t, secret, f.stores("a", "a")+over("tcp"), over("tcp"))
		for body, want := range map[string]string{withStores: "key is not Ed25519", "signing, keystore: own": "both a keystore and a truststore"} {
			if err := p.edit("a", society.Add, "", "{type: "+body+"}"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, want %q", body, err, want)
			}
		}
	})
}
