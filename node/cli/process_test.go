//go:build unix

package cli_test

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rove-agents/rove/node/admin"
)

// lab is a folder in which a test runs processes, with a registry of its own.
type lab struct {
	*testing.T
	dir string
	env []string
}

// newLab writes the file society.yaml.
func newLab(t *testing.T, society string) *lab {
	t.Helper()
	t.Parallel()
	l := &lab{T: t, dir: t.TempDir()}
	l.env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "ROVE_") })
	l.env = append(l.env, "ROVE_REGISTRY="+filepath.Join(l.dir, "registry"))
	l.must(os.WriteFile(filepath.Join(l.dir, "society.yaml"), []byte(society), 0o600))
	return l
}

// withOwnName gives a file's society a name of its own. A node goes on dialling the addresses
// that its peers once had, and another test's node may be given one of those.
func withOwnName(file string) string {
	return regexp.MustCompile(`(?m)^society: \w+`).ReplaceAllString(file, "$0-"+strings.ToLower(rand.Text()[:8]))
}

func (l *lab) must(err error) {
	if l.Helper(); err != nil {
		l.Fatal(err)
	}
}

func (l *lab) eventually(what string, met func() bool) {
	l.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (l *lab) match(text, pattern string) {
	if l.Helper(); !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
		l.Fatalf("no match for %s in:\n%s", pattern, text)
	}
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(text)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

type process struct {
	*lab
	cmd *exec.Cmd
	// output is standard output and error together, in their order.
	output transcript
	ended  chan struct{}
}

// start runs a command line, split at spaces, in a process group of its own as a shell would.
func (l *lab) start(line string) *process {
	l.Helper()
	words := strings.Fields(line)
	p := &process{lab: l, cmd: exec.CommandContext(l.Context(), words[0], words[1:]...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = l.dir, l.env, &p.output, &p.output
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	l.must(p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()
	l.Cleanup(func() {
		if <-p.ended; l.Failed() {
			l.Logf("%s\n%s", line, p.output.String())
		}
	})
	return p
}

// run returns the output of a command that must succeed.
func (l *lab) run(line string) string {
	l.Helper()
	return l.start(line).exits(0)
}

// until repeats a command until its output has a match, as for what gossip brings.
func (l *lab) until(line, pattern string) {
	l.Helper()
	re, output := regexp.MustCompile("(?m)"+pattern), ""
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if output = l.run(line); re.MatchString(output) {
			return
		}
	}
	l.match(output, pattern)
}

// met is awaitMeeting for the lab's nodes.
func (l *lab) met(least int) {
	l.Helper()
	_, err := awaitMeeting(filepath.Join(l.dir, "registry"), least)
	l.must(err)
}

// await returns the pattern's groups once the output has a match.
func (p *process) await(pattern string) (groups []string) {
	p.Helper()
	re := regexp.MustCompile("(?m)" + pattern)
	p.eventually(pattern, func() bool {
		groups = re.FindStringSubmatch(p.output.String())
		return groups != nil
	})
	return groups[1:]
}

// exits returns the output once the process has ended with that code, or -1 for a kill.
func (p *process) exits(code int) string {
	if p.Helper(); p.exitCode() != code {
		p.Fatalf("%v: %v, want %d", p.cmd.Args, p.cmd.ProcessState, code)
	}
	return p.output.String()
}

// exitCode waits until the process has ended.
func (p *process) exitCode() int {
	p.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.Fatalf("%v has not ended", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

// signal signals the process's whole group, as a terminal does.
func (p *process) signal(s syscall.Signal) *process {
	p.Helper()
	p.must(syscall.Kill(-p.cmd.Process.Pid, s))
	return p
}

// running is a node started by the command run.
type running struct {
	*process
	*admin.Client
	gossip, admin string
}

func (l *lab) node(line string, seeds ...*running) *running {
	l.Helper()
	for _, seed := range seeds {
		line += " --join " + seed.gossip
	}
	p := l.start(line)
	addresses := p.await(`msg=ready .* gossip=(\S+) admin=(\S+) `)
	if len(seeds) > 0 {
		l.met(len(seeds) + 1)
	}
	return &running{p, admin.NewClient(addresses[1], ""), addresses[0], addresses[1]}
}

func (r *running) ask(to, typ, body string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	reply, err := r.Ask(ctx, admin.Message{To: to, Type: typ, Body: []byte(body)})
	return string(reply), err
}
