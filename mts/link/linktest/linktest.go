// Package linktest checks that a link keeps the contract of [mts.Link]. Every stock
// link passes it, and so should yours:
//
//	func TestConformance(t *testing.T) {
//		linktest.Run(t, mylink.Plugin(), linktest.Options{})
//	}
//
// It plays the transport's part for a few nodes in one process, on the real network
// and clock. Since a link may lose, repeat and reorder, it sends each thing again until
// that has arrived, and demands only that what arrives is what was sent.
package linktest

import (
	"cmp"
	"testing"
	"time"

	"github.com/rove-agents/rove/mts"
)

// Options describe the link under test. The zero value suits one that needs no settings.
type Options struct {
	// Settings returns the link's settings, as a JSON object, for the node "a", "b" or "c".
	// It is called whenever a link is made, and no two that are open have the same node.
	Settings func(node string) string
	// Env may change what each link is given. The nodes of one check share a society
	// and an SQLite database that no other check has, and each has a folder.
	Env func(env *mts.Env)
	// Secret gives the nodes a secret in every check, and not only in those of secrets.
	Secret bool
	// Local says that the link reaches only its own node, as loopback does.
	Local bool
	// Overtakes says that a large message does not hold up the small ones of other channels.
	Overtakes bool
	// Timeout is how long anything may take before the check fails; a minute by default.
	Timeout time.Duration
}

// check is one part of the contract.
type check struct {
	name   string
	remote bool // it needs two nodes
	run    func(*rig)
}

var checks = []check{
	{"messages", false, checkMessages},
	{"headers", false, checkHeaders},
	{"probes", false, checkProbes},
	{"acknowledgements", false, checkAcks},
	{"large messages", false, checkLarge},
	{"many channels", false, checkChannels},
	{"unknown peer", false, checkUnknownPeer},
	{"close", false, checkClose},
	{"unknown type", true, checkUnknownType},
	{"overtaking", true, checkOvertaking},
	{"stuck receiver", true, checkStuckReceiver},
	{"restart", true, checkRestart},
	{"wrong society", true, checkWrongSociety},
	{"wrong secret", true, checkWrongSecret},
	{"rotation", true, checkRotation},
	{"streams", true, checkStreams},
	{"report", true, checkReport},
	{"nodes", true, checkNodes},
}

// Run runs each check as a subtest, and skips those that do not apply. After each, no
// goroutine that the link has started may be left; other tests may run meanwhile.
func Run(t *testing.T, plugin mts.Plugin[mts.Link], options Options) {
	t.Helper()
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) { c.apply(t, plugin, options) })
	}
}

// tester is the part of [testing.T] that checks use, so that they can be tested.
type tester interface {
	Helper()
	Log(args ...any)
	Skip(args ...any)
	Fatalf(format string, args ...any)
	Cleanup(f func())
}

func (c check) apply(t tester, plugin mts.Plugin[mts.Link], options Options) {
	if c.remote && options.Local {
		t.Skip("the link is local")
	}
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	r := newRig(t, plugin, options)
	c.run(r)
	r.finish()
}
