//go:build linux && long

package deploy_test

import (
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

// Streams cross the cut in both directions, and reach the durable ledger from both sides.
const partitioned = `
society: partition
limits: {grace: 1m} # a stream may begin long before its receiver's node is up
nodes:
  - name: a
    agents:
      - {name: near, kind: tourist, params: &still {Stay: 24h}}
      - {name: a-far, kind: streamer, params: {To: far, Rate: 500}}
      - {name: a-ledger, kind: streamer, params: {To: ledger, Rate: 500}}
  - name: b
  - name: c
    agents:
      - {name: far, kind: tourist, params: *still}
      - {name: ledger, kind: tourist, params: *still, durable: true}
      - {name: c-near, kind: streamer, params: {To: near, Rate: 500}}
      - {name: c-ledger, kind: streamer, params: {To: ledger, Rate: 500}}
`

func TestPartitionLosesNothing(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	postgres := pgtest.Own(t)
	database := strings.Replace(postgres.URL(t), postgres.Addr(), n.expose(postgres.Addr()), 1)
	for _, m := range n.machines {
		m.start(launch{
			words: []string{"rove", "run", "/etc/rove/society.yaml", "--name", m.host, "--join", "a:7101,b:7101,c:7101",
				"--gossip", m.address + ":7101", "--listen", m.address + ":7102", "--admin", m.address + ":7103"},
			env: []string{"ROVE_SECRET=" + secret, "ROVE_DATABASE=" + database, "ROVE_DATA=/data", "ROVE_REGISTRY=/registry"},
		}.under(t, m.root, partitioned))
	}
	a, b, c := n.machines[0], n.machines[1], n.machines[2]
	allStreamsFlow := func() {
		t.Helper()
		n.awaitAllAlive()
		for _, streamer := range []string{"a-far", "c-near", "a-ledger", "c-ledger"} {
			b.awaitStream(streamer, streamer[2:])
		}
	}
	allStreamsFlow()
	await(t, func() error { return b.rove(nil, "move", "ledger", "c") }) // if c was slow to start, it began elsewhere
	a.awaitAgent("ledger", "c")

	c.cut()
	a.awaitMembers("alive", "alive", "failed")
	c.awaitMembers("failed", "failed", "alive")
	a.awaitAgent("ledger", "a", "b")
	a.awaitStream("a-ledger", "ledger")
	stream, sent := a.sent("a-far")
	counted := c.counted("far", stream)
	if counted >= sent {
		t.Fatalf("the cut held nothing back: %d sent, %d handled", sent, counted)
	}

	c.heal()
	allStreamsFlow()
	c.awaitAgent("ledger", "a", "b")
	t.Logf("%d messages waited behind the cut, and %d are handled now", sent-counted, c.counted("far", stream))
}
