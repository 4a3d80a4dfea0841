package linktest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
)

const secret, otherSecret = "the secret of the society under test", "a secret that is quite another"

// rig is the nodes of one check.
type rig struct {
	tester
	Options
	plugin mts.Plugin[mts.Link]

	society, folder string
	secrets         []string
	ends            []*end
	// labelled marks the check's goroutine, and so all that its links start.
	labelled context.Context
}

func newRig(t tester, plugin mts.Plugin[mts.Link], options Options) *rig {
	r := &rig{tester: t, Options: options, plugin: plugin, society: "test-" + strings.ToLower(rand.Text()[:10])}
	var err error
	// A test's own folder has too long a name for the path of a socket.
	if r.folder, err = os.MkdirTemp("", "link"); err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(r.folder) })
	if options.Secret {
		r.secrets = []string{secret}
	}
	r.labelled = pprof.WithLabels(context.Background(), pprof.Labels("linktest", r.society))
	pprof.SetGoroutineLabels(r.labelled)
	return r
}

// create makes a link, in an environment that is the same for a bare link and a node's.
func (r *rig) create(env mts.Env) (mts.Link, error) {
	env.Network, env.Database, env.Folder = netx.System{}, filepath.Join(r.folder, "society.db"), filepath.Join(r.folder, env.Node)
	if err := os.MkdirAll(env.Folder, 0o700); err != nil {
		return nil, err
	}
	var settings string
	pprof.SetGoroutineLabels(context.Background()) // what the test starts is not the link's
	if r.Env != nil {
		r.Env(&env)
	}
	if r.Settings != nil {
		settings = r.Settings(env.Node)
	}
	pprof.SetGoroutineLabels(r.labelled)
	return r.plugin.New([]byte(settings), env)
}

// pair returns two ends that know of each other, or for a local link one end twice.
func (r *rig) pair() (a, b *end) {
	if a = r.open("a").start(); r.Local {
		return a, a
	}
	b = r.open("b").start()
	introduce(a, b)
	return a, b
}

func introduce(a, b *end) {
	a.SetAddress(b.node, b.run, b.Address())
	b.SetAddress(a.node, a.run, a.Address())
}

// await fails the check if done never holds, or a link has broken a rule meanwhile.
func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		ok := done()
		if r.checkFaults(); ok {
			return
		} else if time.Since(began) > r.Timeout {
			r.Fatalf("waited %v for %s", r.Timeout, what)
		}
	}
}

func (r *rig) checkFaults() {
	r.Helper()
	for _, e := range r.ends {
		if fault := e.fault.Load(); fault != nil {
			r.Fatalf("at node %s: %s", e.node, *fault)
		}
	}
}

// repeat calls try until done holds: whenever there is a new connection, and otherwise
// at growing intervals.
func (r *rig) repeat(what string, from, to *end, try func(mts.Peer), done func() bool) {
	r.Helper()
	var next time.Time
	pause, connections := time.Second/4, 0
	r.await(what, func() bool {
		if done() {
			return true
		}
		now := from.connections(to.node)
		if peer := from.peer(to.node); peer.Cost() != mts.Unusable && (now != connections || time.Now().After(next)) {
			try(peer)
			next, pause, connections = time.Now().Add(pause), min(2*pause, 8*time.Second), now
		}
		return false
	})
}

// promptly fails the check if f, which runs on another goroutine, does not return.
func (r *rig) promptly(what string, f func()) {
	r.Helper()
	returned := make(chan struct{})
	go func() { defer close(returned); f() }()
	select {
	case <-returned:
	case <-time.After(r.Timeout):
		r.Fatalf("waited %v for %s", r.Timeout, what)
	}
}

// finish closes the links, and looks for what they have left behind.
func (r *rig) finish() {
	for _, e := range r.ends {
		e.close()
	}
	pprof.SetGoroutineLabels(context.Background())
	for began := time.Now(); ; time.Sleep(time.Millisecond + time.Since(began)) {
		left := r.goroutines()
		if r.checkFaults(); left == "" {
			return
		} else if time.Since(began) > r.Timeout {
			r.Fatalf("goroutines are left after Close:\n%s", left)
		}
	}
}

func (r *rig) goroutines() string {
	var all, own strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&all, 1)
	for stack := range strings.SplitSeq(all.String(), "\n\n") {
		if strings.Contains(stack, fmt.Sprintf("%q", r.society)) {
			own.WriteString(stack + "\n\n")
		}
	}
	return own.String()
}
