package cluster

import (
	"net/netip"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/gossippb"
)

func testClaim(name string, run uint64) claim {
	id := name + "#000000000000000" + string(rune('0'+run))
	return claim{id: id, name: name, run: run, addr: netip.MustParseAddrPort("127.0.0.1:7000")}
}

// FuzzGreeting takes whatever decodes through a whole meeting, and checks that
// the table stays sound.
func FuzzGreeting(f *testing.F) {
	me := testClaim("a", 2)
	seed, _ := proto.Marshal(greeting{
		self: report{claim: testClaim("b", 2)},
		members: []report{
			{claim: testClaim("a", 1)}, {claim: me, failed: true}, {claim: testClaim("b", 1), failed: true},
			{claim: testClaim("c", 1), state: state{version: 1, left: true}},
		},
		gone: []string{me.id, testClaim("b", 1).id},
	}.encode())
	f.Add(seed)
	f.Fuzz(func(t *testing.T, input []byte) {
		var encoded gossippb.Greeting
		if proto.Unmarshal(input, &encoded) != nil {
			return
		}
		theirs, err := decodeGreeting(&encoded)
		tab := newTable(me, new(gossippb.Profile))
		if err != nil || tab.greeting().vet(theirs) != nil {
			return
		}
		profiles := map[string]*gossippb.Profile{theirs.self.id: {}}
		for _, id := range tab.wanted(theirs) {
			profiles[id] = new(gossippb.Profile)
		}
		tab.merge(theirs, profiles)
		tab.heard(theirs.self.id, theirs.self.addr, theirs.self.state)
		tab.expire()
		if self, _ := tab.lookup("a"); self.report != (report{claim: me}) {
			t.Errorf("this node became %+v", self.report)
		}
		for _, m := range tab.members() {
			if err := names.CheckNode(m.Name); err != nil {
				t.Error(err)
			}
		}
		if _, err := decodeGreeting(tab.greeting().encode()); err != nil {
			t.Errorf("the table now gives a %v", err)
		}
	})
}
