package node_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

// writeKeyPair writes name.crt, which signs itself and is good for the nodes a and b, and name.key.
func writeKeyPair(t *testing.T, dir, name string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"a", "b"}, NotAfter: time.Now().Add(24 * time.Hour)}
	cert, certErr := x509.CreateCertificate(nil, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(err, certErr, keyErr,
		os.WriteFile(filepath.Join(dir, name+".crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(filepath.Join(dir, name+".key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
}

// wantRefusal makes an edit that must fail with that text, and store nothing.
func wantRefusal(t *testing.T, n *node.Node, e society.Edit, text string) {
	t.Helper()
	c := n.Configuration(n.Name())
	before, _ := c.History(t.Context())
	if _, err := c.Edit(t.Context(), e); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("%s %s %s: got %v, want %q", e.Op, e.Type, e.Name, err, text)
	}
	if after, _ := c.History(t.Context()); len(after) != len(before) {
		t.Errorf("%s %s %s was stored", e.Op, e.Type, e.Name)
	}
}

func TestALinkFollowsItsStores(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeKeyPair(t, dir, "old")
		writeKeyPair(t, dir, "new")
		s := nodetest.FromFile(t, "", node.WithFileText(filepath.Join(dir, "shop.yaml"), []byte(`
society: shop
nodes:
  - name: a
    keystores: &keys [{name: own, cert: old.crt, key: old.key}]
    truststores: &trust [{name: peers, certs: old.crt}]
    links: &links [{type: tls, keystore: own, truststore: peers}]
  - {name: b, keystores: *keys, truststores: *trust, links: *links}
`)))
		here, there := s.Probe("a", "here"), s.Probe("b", "there")
		here.Send("there", 1)
		there.Expect(1)

		patch := society.Edit{Op: society.Patch, Type: society.TypeKeyStore, Name: "own", Body: []byte("key: new.key")}
		wantRefusal(t, s.Node("a"), patch, "key store own: "+filepath.Join(dir, "new.key"))
		add := society.Edit{Op: society.Add, Type: society.TypeTrustStore, Name: "unused", Body: []byte("certs: none.crt")}
		wantRefusal(t, s.Node("a"), add, "trust store unused: ")

		s.Set(society.TypeKeyStore, "own", "{cert: new.crt, key: new.key}")
		here.Send("there", 2)
		there.ExpectNothing(3 * time.Second)
		s.Set(society.TypeTrustStore, "peers", "certs: [new.crt]")
		there.Expect(2)
	})
}

func TestAStoreStaysWhileAPluginHoldsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeKeyPair(t, dir, "a")
		notary := mts.NewPlugin("notary", func(s struct{ Seal string }, env mts.Env) (mts.Aspect, error) {
			_, err := env.Credentials(s.Seal, "")
			return mts.Aspect{}, err
		})
		s := nodetest.New(t, []string{"a"}, node.WithAspectTypes(notary), node.WithSecret("a secret that is long enough"))
		s.Set(society.TypeKeyStore, "own", "cert: "+filepath.Join(dir, "a.crt")+"\nkey: "+filepath.Join(dir, "a.key"))
		s.Set(society.TypeAspect, "notary", "seal: own")
		wantRefusal(t, s.Node("a"), society.Edit{Op: society.Remove, Type: society.TypeKeyStore, Name: "own"}, `no key store "own"`)

		s.Unset(society.TypeAspect, "notary")
		if err := os.Remove(filepath.Join(dir, "a.key")); err != nil {
			t.Fatal(err)
		}
		s.Restart("a") // only a running node can be told to drop the store
		s.Unset(society.TypeKeyStore, "own")
	})
}
