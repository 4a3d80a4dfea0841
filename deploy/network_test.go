//go:build linux && long

package deploy_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// network is three machines, each a network namespace, and a switch in a fourth.
// Nothing joins them to the namespace of the test.
type network struct {
	*testing.T
	hub      string
	hosts    string // their /etc/hosts
	machines []*machine
}

// hubIP is in a range for documentation, as are the machines' addresses.
const hubIP = "192.0.2.254"

// janitor removes the namespaces when its input closes, so also if the test is killed.
const janitor = `read -r _; for name; do [ ! -e "/var/run/netns/$name" ] || ip netns delete "$name" || failed=1; done; exit ${failed:-0}`

// newNetwork gives each machine one of the host names.
func newNetwork(t *testing.T, hostNames ...string) *network {
	prefix := "rove-" + rand.Text()[:8]
	n := &network{T: t, hub: prefix + "-hub", hosts: filepath.Join(t.TempDir(), "hosts")}
	namespaces := []string{n.hub}
	for i, name := range hostNames {
		m := &machine{network: n, host: name, namespace: fmt.Sprint(prefix, "-", i), port: fmt.Sprint("port", i), root: t.TempDir()}
		n.machines, namespaces = append(n.machines, m), append(namespaces, m.namespace)
	}
	sweeper := exec.Command("sh", append([]string{"-c", janitor, "janitor"}, namespaces...)...)
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C
	input, err := sweeper.StdinPipe()
	must(t, err)
	must(t, sweeper.Start())
	t.Cleanup(func() { must(t, errors.Join(input.Close(), sweeper.Wait())) })

	if output, err := command(t, nil, "ip", "netns", "add", n.hub).CombinedOutput(); err != nil {
		lacking(t, fmt.Sprintf("network namespaces need root and iproute2's ip: %v %s", err, output))
	}
	n.ip("-n %s link add switch type bridge", n.hub)
	// Or the bridge would borrow a port's address, and change it when that port is cut.
	n.ip("-n %s link set switch address 02:00:00:00:00:01 up", n.hub)
	n.ip("-n %s address add %s/24 dev switch", n.hub, hubIP)
	for i, m := range n.machines {
		n.ip("netns add %s", m.namespace)
		n.ip("-n %s link add %s type veth peer name eth0 netns %s", n.hub, m.port, m.namespace)
		n.ip("-n %s link set %s master switch up", n.hub, m.port)
		n.ip("-n %s link set lo up", m.namespace)
		n.ip("-n %s link set eth0 up", m.namespace)
		m.renumber(1 + i)
	}
	return n
}

func (n *network) ip(format string, args ...any) {
	n.Helper()
	succeed(n.T, command(n.T, nil, strings.Fields("ip "+fmt.Sprintf(format, args...))...))
}

// renumber gives the machine a new address, and points its name there.
func (m *machine) renumber(last int) {
	m.address = fmt.Sprint("192.0.2.", last)
	m.ip("-n %s -4 address flush dev eth0", m.namespace)
	m.ip("-n %s address add %s/24 dev eth0", m.namespace, m.address)
	text := "127.0.0.1 localhost\n"
	for _, other := range m.machines {
		text += other.address + " " + other.host + "\n"
	}
	write(m.T, m.hosts, text)
}

// cut takes the machine off the switch. Its interface stays up, and its packets vanish.
func (m *machine) cut()  { m.ip("-n %s link set %s nomaster", m.hub, m.port) }
func (m *machine) heal() { m.ip("-n %s link set %s master switch", m.hub, m.port) }

// atHub calls f on a thread in the switch's namespace. Sockets that it opens stay there.
func (n *network) atHub(f func() error) error {
	runtime.LockOSThread()
	home, homeErr := os.Open("/proc/thread-self/ns/net")
	hub, hubErr := os.Open("/var/run/netns/" + n.hub)
	defer func() { _, _ = home.Close(), hub.Close() }()
	err := errors.Join(homeErr, hubErr)
	if err == nil {
		err = unix.Setns(int(hub.Fd()), unix.CLONE_NEWNET)
	}
	if err == nil {
		err = f()
		if stuck := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); stuck != nil {
			return stuck // still locked, so that nothing else runs on this thread
		}
	}
	runtime.UnlockOSThread()
	return err
}

func (n *network) dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	err = n.atHub(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		return err
	})
	return conn, err
}

// expose makes a server on the test's loopback answer at an address of the
// switch, so that a machine which is cut off loses it too.
func (n *network) expose(server string) string {
	var listener net.Listener
	must(n.T, n.atHub(func() (err error) {
		listener, err = net.Listen("tcp", hubIP+":0")
		return err
	}))
	var pumps sync.WaitGroup
	n.Cleanup(func() {
		_ = listener.Close()
		pumps.Wait()
	})
	pumps.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			callee, err := net.Dial("tcp", server)
			if err != nil {
				_ = caller.Close()
				continue
			}
			for from, to := range map[net.Conn]net.Conn{caller: callee, callee: caller} {
				context.AfterFunc(n.Context(), func() { _ = from.Close() })
				pumps.Go(func() {
					_, _ = io.Copy(to, from)
					_ = to.Close()
				})
			}
		}
	})
	return listener.Addr().String()
}

// lacking skips a test that this machine cannot run or, if ROVE_CI is 1, fails it.
func lacking(t *testing.T, why string) {
	if t.Helper(); os.Getenv("ROVE_CI") == "1" {
		t.Fatal(why)
	}
	t.Skip(why)
}
