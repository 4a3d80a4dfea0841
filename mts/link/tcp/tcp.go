// Package tcp is the default link between nodes: one TCP connection for each
// pair, made when it is first needed.
package tcp

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
)

const (
	cost = 10
	// maxHandshakes is how many connections may be waiting to say who they are.
	maxHandshakes = 256
)

// Settings are the keys of a "tcp" link in a society file.
type Settings struct {
	// Listen is 127.0.0.1 and a free port by default.
	Listen string `json:"listen"`
	// Advertise is the address that other nodes dial; by default the one listened on.
	Advertise string `json:"advertise"`
}

// Plugin returns the link type "tcp".
func Plugin() mts.Plugin[mts.Link] { return mts.NewPlugin("tcp", listen) }

type link struct {
	env      mts.Env
	in       mts.Inlet
	listener net.Listener
	address  string

	ctx    context.Context // ends when the link closes
	cancel context.CancelFunc

	mu    sync.Mutex
	peers map[string]*peer
	group sync.WaitGroup
}

func listen(s Settings, env mts.Env) (mts.Link, error) {
	listener, err := env.Network.Listen(cmp.Or(s.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	address, err := netx.Advertise(listener.Addr(), s.Advertise, "the link's advertise (--link-advertise)")
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	l := &link{env: env, listener: listener, address: address, peers: map[string]*peer{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l, nil
}

func (l *link) Address() string { return l.address }

// Borrows holds because a message is encoded whole before its last byte is written.
func (*link) Borrows() {}

func (l *link) Start(in mts.Inlet) {
	l.in = in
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

func (l *link) accept() {
	handshakes := make(chan struct{}, maxHandshakes)
	for l.ctx.Err() == nil {
		socket, err := l.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of file descriptors, most likely
			l.pause(100*time.Millisecond, nil)
			continue
		}
		select {
		case handshakes <- struct{}{}:
			if l.spawn(func() { l.answer(socket); <-handshakes }) {
				continue
			}
		default:
		}
		_ = socket.Close()
	}
}

func (l *link) answer(socket net.Conn) {
	hello, err := l.handshake(socket, "")
	if err != nil {
		l.env.Logger.Debug("refused a connection", "from", socket.RemoteAddr(), "error", err)
		return
	}
	l.peer(hello.GetNode()).adopt(socket, hello.GetRun(), false)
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

func (l *link) SetAddress(node string, run uint64, address string) {
	l.peer(node).setAddress(run, address)
}

func (l *link) Close() error {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	err := l.listener.Close()
	l.group.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
