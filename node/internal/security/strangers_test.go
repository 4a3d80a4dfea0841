package security

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/pki/pkitest"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestANodeWithTheWrongSecretOrNoneLearnsNoName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, file(""), kinds, node.WithSecret(oldSecret))
		for _, secret := range []string{newSecret, ""} {
			for _, society := range []string{"", "guess"} {
				var seen record
				_, err := s.Start("stranger", seen.asTap(), seen.asLog(), func(o *setup.Options) {
					o.File, o.FileText, o.Secret, o.Flags.Society = "", nil, secret, society
				})
				says(t, err, "its secret differs from this node's")
				lacks(t, "what the stranger saw", seen.String()+err.Error(), "emporium", "alpha", "bravo", "charlie")
			}
		}
		if members := s.Node("alpha").Members(); len(members) != 3 {
			t.Errorf("the members are %v", members)
		}
	})
}

// shelf is a folder of certificates.
type shelf struct {
	*testing.T
	dir string
}

func (s shelf) put(name string, parts ...[]byte) {
	s.Helper()
	var text []byte
	for _, part := range parts {
		text = append(text, part...)
	}
	says(s.T, os.WriteFile(filepath.Join(s.dir, name+".pem"), text, 0o600), "")
}

func (s shelf) issue(ca *pkitest.Pair, nodes ...string) {
	for _, name := range nodes {
		pair := ca.Issue(name)
		s.put(name, pair.Cert, pair.Key)
	}
}

func (s shelf) settings() string {
	return fmt.Sprintf("keystores: [{name: own, cert: %[1]q, key: %[1]q}], truststores: [{name: all, certs: [%[2]q]}], "+
		"links: [{type: tls, keystore: own, truststore: all}]", filepath.Join(s.dir, "NODE.pem"), filepath.Join(s.dir, "ca.pem"))
}

func TestTheAuthorityIsReplacedUnderTraffic(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		files, first, second := shelf{t, dir}, pkitest.Authority("first"), pkitest.Authority("second")
		files.put("ca", first.Cert)
		files.issue(first, "alpha", "bravo", "charlie")
		var log record
		s := nodetest.FromFile(t, file(files.settings()), kinds, log.asLog())
		for _, step := range []func(){
			func() { files.put("ca", first.Cert, second.Cert) },
			func() { files.issue(second, "alpha", "bravo", "charlie") },
			func() { files.put("ca", second.Cert) },
		} {
			step()
			time.Sleep(5 * time.Second)
		}
		s.Cut("alpha", "bravo") // a new connection needs both files reloaded
		time.Sleep(time.Second)
		expectAllDelivered(t, s)
		if got := strings.Count(log.String(), "reloaded a"); got != 9 {
			t.Errorf("the log has %d reloads, want three for each node", got)
		}
	})
}

func TestANodeWithTheWrongCertificateDeliversNothing(t *testing.T) {
	for _, wrong := range []string{"authority", "name"} {
		dir := t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			files, ca := shelf{t, dir}, pkitest.Authority("ours")
			files.put("ca", ca.Cert)
			files.issue(ca, "alpha", "bravo")
			pair := map[string]*pkitest.Pair{"authority": pkitest.Authority("ours").Issue("charlie"), "name": ca.Issue("bravo")}[wrong]
			files.put("charlie", pair.Cert, pair.Key)
			var network record
			s := nodetest.FromFile(t, file(files.settings()), kinds, network.asTap())
			time.Sleep(10 * time.Second)
			for _, name := range []string{"alpha", "charlie"} {
				if got := nodetest.Ask[peer](s, name, name+"-agent", halt{}); got.Got > 0 {
					t.Errorf("with the wrong %s, %s got %+v", wrong, name, got)
				}
			}
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			if got, err := node.Ask[peer](ctx, s.Node("alpha"), "bravo-agent", halt{}); got.Got == 0 {
				t.Errorf("between the other two: %+v, %v", got, err)
			}
			lacks(t, "the traffic", network.String(), payload)
		})
	}
}
