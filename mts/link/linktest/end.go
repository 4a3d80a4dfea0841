package linktest

import (
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/linking"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/mts"
)

// end is one run of one node: its link, and what has come out of that.
type end struct {
	mts.Link
	inlet
	rig     *rig
	node    string
	run     uint64
	ring    *keyring.Ring
	peers   sync.Map // each is asked for once, as the transport does
	closing atomic.Bool
}

// open makes a link, and does not start it.
func (r *rig) open(node string, changes ...func(*mts.Env)) *end {
	r.Helper()
	e := &end{rig: r, node: node, run: uint64(time.Now().UnixMilli()) + uint64(len(r.ends)), ring: keyring.New(r.secrets...)}
	logger := slog.New(slog.NewTextHandler(logWriter{e}, nil)).With("node", node)
	keeper := pki.NewKeeper(node, e.ring, logger)
	types, _ := codec.NewRegistry(parcel{}) // it is a valid type
	env := mts.Env{
		Society: r.society, Node: node, Run: e.run, Logger: logger, Registry: nobody{}, Names: nobody{}, Lanes: mts.NewLanes(),
		Joint: linking.New(types, nil), Secrets: e.ring, Metrics: prometheus.NewRegistry(), Routes: http.NewServeMux(),
		Credentials: func(_, _ string) (mts.Credentials, error) { return keeper.Credentials(pki.Files{}) },
	}
	for _, change := range changes {
		change(&env)
	}
	var err error
	if e.Link, err = r.create(env); err != nil {
		r.Fatalf("make the link of node %s: %v", node, err)
	}
	r.ends = append(r.ends, e)
	r.Cleanup(func() { e.close(); e.closed.Store(true); _ = keeper.Close() })
	if streamer, ok := e.Link.(mts.Streamer); ok {
		streamer.SetStreams(nil)
	}
	return e
}

func (e *end) start() *end {
	e.Start(&e.inlet)
	return e
}

func (e *end) peer(node string) mts.Peer {
	known, ok := e.peers.Load(node)
	if !ok {
		known, _ = e.peers.LoadOrStore(node, e.Peer(node))
	}
	peer, _ := known.(mts.Peer)
	return peer
}

func (e *end) close() {
	if e.closing.Swap(true) {
		return
	}
	var err error
	e.rig.promptly("Close to return", func() { err = e.Close(); e.closed.Store(true) })
	if err != nil {
		e.rig.Fatalf("Close at node %s: %v", e.node, err)
	}
}

type logWriter struct{ *end }

func (w logWriter) Write(line []byte) (int, error) {
	if !w.closed.Load() {
		w.rig.Log(strings.TrimSpace(string(line)))
	}
	return len(line), nil
}

// nobody is the registry and the names of a node that has no agents.
type nobody struct{}

func (nobody) Agents() []mts.Agent                { return nil }
func (nobody) Pending() []mts.Pending             { return nil }
func (nobody) Queues() mts.Queues                 { return mts.Queues{} }
func (nobody) Ways() []mts.Way                    { return nil }
func (nobody) Lookup(string) (mts.Location, bool) { return mts.Location{}, false }
