// Package stream makes a link of anything that gives connections. It has the
// handshake, the batching, the stream aspects and the reconnecting, and keeps one
// connection for each pair of nodes, made when it is first needed.
package stream

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/rove-agents/rove/mts"
)

// maxHandshakes is how many connections may be waiting to say who they are.
const maxHandshakes = 256

// Config is what tells one link from another.
type Config struct {
	// Type is the link's name in a society file, and Cost what the policy chooses by.
	Type string
	Cost int
	// Listener gives the connections that other nodes dial at Address. The link closes it.
	Listener net.Listener
	Address  string
	// Dial connects to a node at the address that it gave. The context bounds only
	// the dialling. Connections must honour deadlines, and Close must end a Read or
	// a Write that is under way.
	Dial func(ctx context.Context, node, address string) (net.Conn, error)

	// TLS, if set, is run over each connection, with certificates asked for as ClientAuth says.
	TLS        mts.Credentials
	ClientAuth mts.ClientAuth
	// Encrypted says that the connections are encrypted as they come.
	Encrypted bool
	// Frame is the size at which a batch is ended; 64 KiB by default.
	Frame int
	// Beat is how often an idle connection shows a sign of life; a second by default,
	// and five at most. Six without one end it, and a handshake may take five.
	Beat time.Duration
}

type link struct {
	env mts.Env
	in  mts.Inlet
	cfg Config

	ctx    context.Context // ends when the link closes
	cancel context.CancelFunc

	mu    sync.Mutex
	peers map[string]*peer
	group sync.WaitGroup
}

// New returns a link, which is an [mts.Streamer].
func New(env mts.Env, cfg Config) mts.Link {
	l := &link{env: env, cfg: cfg, peers: map[string]*peer{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *link) Address() string { return l.cfg.Address }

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
		socket, err := l.cfg.Listener.Accept()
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
	err := l.cfg.Listener.Close()
	l.group.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
