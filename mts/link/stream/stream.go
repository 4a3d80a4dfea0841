// Package stream makes a link of anything that gives connections. It has the
// handshake, the batching, the stream aspects and the reconnecting, and keeps one
// connection for each pair of nodes, made when it is first needed.
package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

type link struct {
	env mts.Env
	in  mts.Inlet
	cfg Config

	ctx    context.Context // ends when the link closes
	cancel context.CancelFunc

	streams   atomic.Pointer[streamSet]
	decoy     func() (*tls.Certificate, error)
	lobby     lobby
	strangers throttle

	mu    sync.Mutex
	peers map[string]*peer
	group sync.WaitGroup
}

// New returns a link, which is an [mts.Streamer] and an [mts.Encrypter], and whose peers
// are each an [mts.Reporter]. Numbers in cfg that are out of range are brought into it.
func New(env mts.Env, cfg Config) mts.Link {
	l := &link{env: env, cfg: cfg.withinLimits(), peers: map[string]*peer{}, decoy: sync.OnceValues(newDecoy)}
	l.streams.Store(new(streamSet))
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *link) Address() string { return l.cfg.Address }

func (l *link) Encrypts() bool { return l.cfg.TLS != nil || l.cfg.Encrypted }

// Borrows holds because a message is encoded whole before its last byte is written.
func (*link) Borrows() {}

func (l *link) Start(in mts.Inlet) {
	l.in = in
	secrets, credentials := l.changes()
	l.spawn(func() { l.recheck(secrets, credentials) })
	l.spawn(l.accept)
}

// spawn runs f on a goroutine that Close waits for, unless the link has closed.
func (l *link) spawn(f func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return false
	}
	l.group.Go(f)
	return true
}

// pause waits for d, or for a signal on early, or for the link to close.
func (l *link) pause(d time.Duration, early <-chan struct{}) (signalled bool) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-early:
		return true
	case <-timer.C:
	case <-l.ctx.Done():
	}
	return false
}

func (l *link) Peer(node string) mts.Peer { return l.peer(node) }

func (l *link) peer(node string) *peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.peers[node]
	if p == nil {
		p = &peer{link: l, node: node, self: node == l.env.Node, retry: make(chan struct{}, 1)}
		l.peers[node] = p
	}
	return p
}

func (l *link) allPeers() []*peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.peers))
}

// addressOf keeps no trace of a node that it does not know.
func (l *link) addressOf(node string) string {
	l.mu.Lock()
	p := l.peers[node]
	l.mu.Unlock()
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.address
}

func (l *link) SetAddress(node string, run uint64, address string) {
	l.peer(node).setAddress(run, address)
}

func (l *link) Close() error {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	err := l.cfg.Listener.Close()
	l.group.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
