//go:build unix

package cli_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const cleanTour = `\nhandled [1-9]\d* lost 0 duplicated 0 reordered 0\n\z`

func newTourLab(t *testing.T) *lab {
	t.Helper()
	text, err := os.ReadFile("../../examples/tour/society.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// At its full rate, the tour is more than a busy machine can do under the race detector.
	return newLab(t, withOwnName(strings.Replace(string(text), "Rate: 20000", "Rate: 2000", 1)))
}

// children returns the process ids of the nodes a, b and c of an up.
func (p *process) children() (pids []int) {
	p.Helper()
	for _, name := range []string{"a", "b", "c"} { // what the agents print may come in between
		pid, err := strconv.Atoi(p.await(`^node ` + name + ` is ready.* (\d+)\n`)[0])
		p.must(err)
		pids = append(pids, pid)
	}
	return pids
}

func gone(pids []int) bool {
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if zombie := strings.Contains(string(stat), ") Z "); !zombie && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			return false
		}
	}
	return true
}

func TestTourEndsCleanlyHoweverItIsStopped(t *testing.T) {
	l := newTourLab(t)
	// All runs share a data folder, so each also shows what the one before left.
	for _, signal := range []syscall.Signal{0, syscall.SIGINT, syscall.SIGKILL, syscall.SIGTERM} {
		line := "rove up society.yaml"
		if signal == 0 {
			line += " --for 1s"
		}
		up := l.start(line)
		pids := up.children()
		if signal != 0 { // how far a timed run gets depends on the machine
			up.await(`^tourist is on [abc] after [1-9]\d* moves, and has counted [1-9]\d{3}`)
			up.signal(signal)
		}
		if signal == syscall.SIGKILL {
			up.exits(-1)
			l.eventually("the nodes to end", func() bool { return gone(pids) })
			continue
		}
		output := up.exits(0)
		l.match(output, cleanTour)
		if noise := regexp.MustCompile(`.*level=.*`).FindString(output); noise != "" || !gone(pids) {
			t.Fatalf("after %v: nodes gone %v, noise %q", signal, gone(pids), noise)
		}
	}
}

func TestTourOutlastsADrain(t *testing.T) {
	l := newTourLab(t)
	up := l.start("rove up society.yaml")
	l.must(syscall.Kill(up.children()[0], syscall.SIGTERM))
	up.await(`^node a has left; the others carry on$`)
	up.await(`has counted [1-9]\d{3}`)
	l.match(up.signal(syscall.SIGINT).exits(0), cleanTour)
}

func TestTourFailsWhenMessagesAreLost(t *testing.T) {
	l := newTourLab(t)
	up := l.start("rove up society.yaml")
	up.await(`has counted [1-9]`)
	l.run("rove stop tourist")
	l.run(`rove spawn tourist tourist Senders=["sender-a"]`)
	l.match(up.signal(syscall.SIGINT).exits(1), `what arrived is not what was sent\nhandled \d+ lost [1-9]\d* duplicated 0 reordered 0\n\z`)
}

func TestTourFailsWithoutASender(t *testing.T) {
	l := newLab(t, `
society: tour
nodes:
  - {name: a, agents: [{name: tourist, kind: tourist, params: {Senders: [sender], Stay: 1h}}]}
  - {name: b}
  - {name: c, agents: [{name: sender, kind: streamer, params: {To: tourist}}]}
`)
	up := l.start("rove up society.yaml")
	l.must(syscall.Kill(up.children()[2], syscall.SIGKILL))
	up.await(`^node c died`)
	l.until("rove agents sender", `unreachable$`) // the summary would wait only so long for that
	l.match(up.signal(syscall.SIGINT).exits(1), `sender did not say what it sent: its node c is unreachable\nhandled \d+ lost 0 duplicated 0 reordered 0\n\z`)
}

func TestUpCarriesOnUntilNoNodeIsLeft(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	up := l.start("rove up society.yaml")
	pids := up.children()
	l.must(syscall.Kill(pids[1], syscall.SIGKILL))
	up.await(`^node b died: signal: killed; the others carry on$`)
	l.run("rove move counter c")
	l.must(errors.Join(syscall.Kill(pids[0], syscall.SIGKILL), syscall.Kill(pids[2], syscall.SIGKILL)))
	l.match(up.exits(1), `^rove: node [ac] died: signal: killed\n\z`)
}

func TestUpLeavesAgentsWhereTheyAre(t *testing.T) {
	l := newLab(t, withOwnName(shop)+"    agents: [{name: spare, kind: echo, restart: true}]\n")
	for range 3 {
		up := l.start("rove up society.yaml")
		up.children()
		l.match(l.run("rove members"), `^a +alive +21 .*\nb +alive +0 .*\nc +alive +1 `)
		l.match(up.signal(syscall.SIGINT).exits(0), `\A(node . is ready.*\n){3}the console is at http://127\.0\.0\.1:\d+/\n\z`)
	}
}

func TestUpEndsANodeThatHangs(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	up := l.start("rove up society.yaml")
	pids := up.children()
	l.start("rove send counter Hang")
	up.await(`^hanging$`)
	l.match(up.signal(syscall.SIGINT).exits(0), `counter.*its handler has not returned`)
	if !gone(pids) {
		t.Error("a node is left")
	}
}

func TestUpEndsAllIfANodeCannotStart(t *testing.T) {
	busy, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = busy.Close() }()
	l := newLab(t, shop+"    gossip: "+busy.Addr().String()+"\n")
	l.match(l.start("rove up society.yaml").exits(1), `\Arove: node c: gossip: .*cannot listen on `+busy.Addr().String()+`: address already in use\n\z`)
	if left, err := os.ReadDir(filepath.Join(l.dir, "registry")); err != nil || len(left) > 0 {
		t.Errorf("nodes did not shut down: %v, %v", left, err)
	}

	// A variable that only one node can have goes to the first.
	l.must(os.WriteFile(filepath.Join(l.dir, "society.yaml"), []byte(shop), 0o600))
	l.env = append(l.env, "ROVE_ADMIN="+busy.Addr().String())
	l.match(l.start("rove up society.yaml").exits(1), `\Arove: node a: admin: cannot listen on `)
}

func TestUpEndsWithGoRun(t *testing.T) {
	l := newTourLab(t)
	source, err := filepath.Abs("../../cmd/node")
	l.must(err)
	// With nothing in the build cache, this takes longer than a test waits for anything else.
	if output, err := exec.CommandContext(t.Context(), "go", "-C", source, "run", ".", "version").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	up := l.start(fmt.Sprintf("go -C %s run . up %[2]s/society.yaml --data %[2]s", source, l.dir))
	pids := up.children()
	up.await(`has counted [1-9]`)
	l.must(up.cmd.Process.Kill()) // go alone, which tells its child nothing
	l.match(up.exits(-1), cleanTour)
	if !gone(pids) {
		t.Error("a node is left")
	}
}
