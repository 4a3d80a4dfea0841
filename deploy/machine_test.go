//go:build linux && long

package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rove-agents/rove/node/admin"
)

const patience = time.Minute

// machine is a namespace of a network, and the node that runs there.
type machine struct {
	*network
	host, namespace, port, address string
	// root stands for its file system.
	root string
	launch
	node  *exec.Cmd
	ended chan struct{}
}

// inside runs a command on the machine. "ip netns exec" makes a mount namespace
// for it, so no other process sees this /etc/hosts.
func (m *machine) inside(words ...string) *exec.Cmd {
	enter := []string{"ip", "netns", "exec", m.namespace, "sh", "-c", `mount -n --bind "$0" /etc/hosts && exec "$@"`, m.hosts}
	cmd := command(m.T, m.env, append(enter, words...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (m *machine) start(l launch) {
	log, err := os.CreateTemp(m.root, "log")
	must(m.T, err)
	defer func() { _ = log.Close() }()
	m.launch = l
	node, ended := m.inside(l.words...), make(chan struct{})
	node.Stderr = log
	must(m.T, node.Start())
	m.node, m.ended = node, ended
	go func() {
		defer close(ended)
		_ = node.Wait()
	}()
	m.Cleanup(func() {
		if <-ended; m.Failed() {
			m.Logf("%s: %v\n%s", m.host, node.ProcessState, read(m.T, log.Name()))
		}
	})
}

// terminate expects SIGTERM to end the node well.
func (m *machine) terminate() {
	m.Helper()
	must(m.T, m.node.Process.Signal(syscall.SIGTERM))
	select {
	case <-m.ended:
	case <-time.After(m.grace):
		m.Fatalf("%s runs %v after SIGTERM", m.host, m.grace)
	}
	if !m.node.ProcessState.Success() {
		m.Fatalf("%s: %v", m.host, m.node.ProcessState)
	}
}

// rove runs a command with the node's environment, and decodes its output into out unless that is nil.
func (m *machine) rove(out any, args ...string) error {
	cmd := m.inside(append([]string{"rove"}, args...)...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: rove %v: %w: %s", m.host, args, err, &complaint)
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(output, out)
}

func await(t *testing.T, met func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := met(); err != nil; err = met() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// awaitMembers waits until the machine sees the members, by name, with these statuses.
func (m *machine) awaitMembers(want ...string) {
	m.Helper()
	await(m.T, func() error {
		var members []admin.Member
		err := m.rove(&members, "members", "--json")
		if err == nil && !slices.EqualFunc(members, want, func(m admin.Member, status string) bool { return m.Status == status }) {
			err = fmt.Errorf("%s sees %+v, want %v", m.host, members, want)
		}
		return err
	})
}

func (n *network) awaitAllAlive() {
	n.Helper()
	for _, m := range n.machines {
		m.awaitMembers("alive", "alive", "alive")
	}
}

// awaitAgent waits until the machine sees the agent running on one of the nodes.
func (m *machine) awaitAgent(name string, nodes ...string) {
	m.Helper()
	await(m.T, func() error {
		var agents []admin.Agent
		err := m.rove(&agents, "agents", name, "--json")
		if err == nil && (len(agents) != 1 || agents[0].Status != "running" || !slices.Contains(nodes, agents[0].Node)) {
			err = fmt.Errorf("%s sees %+v, want %s running on one of %v", m.host, agents, name, nodes)
		}
		return err
	})
}

// awaitProbes calls from outside the machine, with no credentials.
func (m *machine) awaitProbes() {
	m.Helper()
	client := http.Client{Transport: &http.Transport{DialContext: m.dial, DisableKeepAlives: true}, Timeout: 10 * time.Second}
	for _, probe := range m.probes {
		await(m.T, func() error {
			response, err := client.Get("http://" + m.address + probe)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s%s: %s", m.host, probe, response.Status)
			}
			return nil
		})
	}
}

// sent returns the stream of a stock streamer, and how many messages it has sent.
func (m *machine) sent(streamer string) (stream, sent uint64) {
	m.Helper()
	var state struct{ Stream, Sent uint64 }
	await(m.T, func() error { return m.rove(&state, "inspect", streamer) })
	return state.Stream, state.Sent
}

// counted returns how far a stock tourist has got in a stream. Up to there it
// must have handled each message once and in order.
func (m *machine) counted(tourist string, stream uint64) uint64 {
	m.Helper()
	var state struct {
		Tallies map[uint64]struct{ Handled, Duplicated, Reordered, Highest uint64 }
	}
	await(m.T, func() error { return m.rove(&state, "inspect", tourist) })
	t := state.Tallies[stream]
	if t.Handled != t.Highest || t.Duplicated+t.Reordered > 0 {
		m.Fatalf("%s has counted %+v", tourist, t)
	}
	return t.Handled
}

// awaitStream waits until the tourist has more than the streamer has sent so far.
func (m *machine) awaitStream(streamer, tourist string) {
	m.Helper()
	stream, sent := m.sent(streamer)
	await(m.T, func() error {
		if counted := m.counted(tourist, stream); counted <= sent {
			return fmt.Errorf("%s has %d messages from %s, want over %d", tourist, counted, streamer, sent)
		}
		return nil
	})
}
