package node_test

import (
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func TestPluginsKeepToLoopback(t *testing.T) {
	beacon := node.WithAspectTypes(mts.NewPlugin("beacon", func(s struct{ Stream, Packets string }, env mts.Env) (mts.Aspect, error) {
		if s.Packets != "" {
			c, err := env.Network.ListenPacket(s.Packets)
			return mts.Aspect{Close: func() { _ = c.Close() }}, err
		}
		l, err := env.Network.Listen(s.Stream)
		return mts.Aspect{Close: func() { _ = l.Close() }}, err
	}))
	synctest.Test(t, func(t *testing.T) {
		plain := nodetest.New(t, []string{"a"}, beacon)
		insecure := nodetest.New(t, []string{"a"}, beacon, node.WithInsecure())
		secret := nodetest.New(t, []string{"a"}, beacon, node.WithSecret("a secret that is long enough"))
		for _, wide := range []string{"stream: ':0'", "packets: 0.0.0.0:0"} {
			wantRefusal(t, plain.Node("a"), society.Edit{Op: society.Add, Type: society.TypeAspect, Name: "beacon", Body: []byte(wide)}, "beyond loopback")
			insecure.Set(society.TypeAspect, "beacon", wide)
			secret.Set(society.TypeAspect, "beacon", wide)
		}
		plain.Set(society.TypeAspect, "beacon", "stream: localhost:0")
		plain.Set(society.TypeAspect, "beacon", "packets: 127.0.0.1:0")
	})
}
