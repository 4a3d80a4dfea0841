//go:build linux && long

package deploy_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestUnitIsValid(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	program, err := exec.LookPath("rove")
	must(t, err)
	path := filepath.Join(t.TempDir(), "rove.service")
	write(t, path, strings.ReplaceAll(read(t, "systemd/rove.service"), "/usr/local/bin/rove", program))
	// A misspelt key is only a warning.
	if output := succeed(t, command(t, nil, "systemd-analyze", "verify", path)); strings.Contains(output, "rove.service") {
		t.Error(output)
	}
}

func TestUnitRunsReloadsAndDrains(t *testing.T) {
	n := newNetwork(t, "a.example.org", "b.example.org", "c.example.org")
	for _, m := range n.machines {
		m.start(unit(t, m.root, m.host[:1]))
	}
	n.awaitAllAlive()
	a, b, c := n.machines[0], n.machines[1], n.machines[2]

	file := c.root + "/etc/rove/society.yaml"
	write(t, file, read(t, file)+"    agents: [{name: late, kind: echo}]\n")
	must(t, c.node.Process.Signal(syscall.SIGHUP))
	b.awaitAgent("late", "c")

	a.awaitAgent("greeter", "a")
	a.terminate()
	b.awaitAgent("greeter", "b", "c")
	await(t, func() error { return b.rove(nil, "ask", "greeter", "string", `"hello"`) })
}

func TestImageRunsItsDefaultCommand(t *testing.T) {
	m := newNetwork(t, "container").machines[0]
	l := image(t).under(t, m.root, "society: shop\nnodes: [{agents: [{name: greeter, kind: echo}]}]\n")
	l.grace = patience
	m.start(l)
	m.awaitAgent("greeter", "main")
	m.terminate()
}

func TestStatefulSetRollsUnderTraffic(t *testing.T) {
	service := readManifest(t).Spec.Service
	n := newNetwork(t, "rove-0."+service, "rove-1."+service, "rove-2."+service)
	schedule := func(i int) {
		m := n.machines[i]
		m.start(pod(t, m.root, fmt.Sprint("rove-", i), m.address, ""))
	}
	for i := range n.machines {
		schedule(i)
	}
	for _, m := range n.machines {
		m.awaitProbes()
	}
	n.awaitAllAlive()
	first := n.machines[0]
	must(t, first.rove(nil, "spawn", "tally", "tourist", "Stay=24h", "--node", "rove-2"))
	must(t, first.rove(nil, "spawn", "source", "streamer", "To=tally", "Rate=500", "--node", "rove-0"))
	first.awaitStream("source", "tally")
	before, _ := first.sent("source")

	// A pod comes back with its volume, at another address.
	for i, m := range slices.Backward(n.machines) {
		m.terminate()
		m.renumber(11 + i)
		schedule(i)
		m.awaitProbes()
		n.awaitAllAlive()
	}
	first.awaitStream("source", "tally")
	if after, _ := first.sent("source"); after != before {
		t.Error("the streamer started afresh")
	}
}
