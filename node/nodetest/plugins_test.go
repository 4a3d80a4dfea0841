package nodetest_test

import (
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func TestOneLinkCanBeBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a", "b"}, node.WithSecret("a secret that is long enough"))
		here, there := s.Probe("a", "here"), s.Probe("b", "there")
		sent := 0
		sendOver := func(link string) {
			t.Helper()
			sent++
			here.Send("there", sent)
			s.AwaitLink("a", "b", link)
			there.Expect(sent)
		}
		sendOver("tls")
		s.Set(society.TypeLink, "https", "listen: 'b.shop.invalid:443'")
		s.Block("a", "tls")
		s.Block("b", "tls")
		sendOver("https")
		s.Heal()
		sendOver("tls")
		s.Unset(society.TypeLink, "tls", "b")
		sendOver("https")
	})
}

func TestTheDatabaseLinkPassesOverTheFilesDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, `
society: shop
database: postgres://127.0.0.1:1/shop
nodes:
  - {name: a, links: [{type: database}]}
  - {name: b, links: [{type: database}]}
`)
		here, there := s.Probe("a", "here"), s.Probe("b", "there")
		here.Send("there", 1)
		there.Expect(1)
	})
}
