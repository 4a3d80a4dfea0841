package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

// maxUnaccepted is how many connections may wait for Accept.
const maxUnaccepted = 256

// An exchange is a link's connections, and the listener for more. Its pump carries their rows.
type exchange struct {
	source sqldb.Source
	self   mailbox
	logger *slog.Logger

	incoming chan *conn
	deaf     chan struct{} // is closed with the listener
	deafen   func()
	work     chan struct{}
	cancel   context.CancelFunc
	pumping  sync.WaitGroup

	tried   chan struct{} // is closed after the pump's first round
	store   atomic.Pointer[sqlqueue.Store]
	trouble atomic.Pointer[error]

	mu        sync.Mutex
	conns     map[connKey]*conn
	mailboxes map[string]mailbox // by node
}

func newExchange(source sqldb.Source, logger *slog.Logger) *exchange {
	x := &exchange{
		source: source, self: newMailbox(), logger: logger, cancel: func() {},
		conns: map[connKey]*conn{}, mailboxes: map[string]mailbox{},
		incoming: make(chan *conn, maxUnaccepted), deaf: make(chan struct{}), work: make(chan struct{}, 1), tried: make(chan struct{}),
	}
	x.deafen = sync.OnceFunc(func() { close(x.deaf) })
	return x
}

// start calls recovered whenever the database is back.
func (x *exchange) start(recovered func()) {
	ctx, cancel := context.WithCancel(context.Background())
	x.cancel = cancel
	x.pumping.Go(func() { (&pump{exchange: x, recovered: recovered}).run(ctx) })
}

func (x *exchange) stop() {
	x.cancel()
	x.pumping.Wait()
}

func (x *exchange) wake() {
	select {
	case x.work <- struct{}{}:
	default:
	}
}

// problem is why the database cannot be used, or nil.
func (x *exchange) problem() error {
	if err := x.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

func (x *exchange) Addr() net.Addr { return x.self }

func (x *exchange) Accept() (net.Conn, error) {
	select {
	case c := <-x.incoming:
		return c, nil
	case <-x.deaf:
		return nil, net.ErrClosed
	}
}

// Close is the listener's. Connections go on until stop.
func (x *exchange) Close() error {
	x.deafen()
	return nil
}

// dial only checks that the peer is there. The first Write opens the connection.
func (x *exchange) dial(ctx context.Context, node, address string) (net.Conn, error) {
	peer, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	select {
	case <-x.tried:
	case <-ctx.Done():
		return nil, fmt.Errorf("database %s is not open yet", x.source)
	}
	if err := x.problem(); err != nil {
		return nil, err
	}
	_, present, err := x.store.Load().Next(ctx, peer.sign())
	if err != nil {
		return nil, err
	}
	if !present {
		return nil, fmt.Errorf("database %s has no sign of node %s: the two see different databases, or that node cannot reach this one", x.source, node)
	}
	c := newConn(x.self, connKey{peer, rand.Uint64()}, opens, x.wake)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.mailboxes[node] != peer {
		return nil, errMoved
	}
	x.conns[c.connKey] = c
	return c, nil
}

// moved notes a node's mailbox, and ends the connections to its last one. Nothing
// else would tell a handshake with a link that was killed.
func (x *exchange) moved(node string, to mailbox) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for key, c := range x.conns {
		if key.peer == x.mailboxes[node] && key.peer != to {
			c.change(func() { c.end(errMoved) })
		}
	}
	x.mailboxes[node] = to
}

// An outgoing segment has been taken from its connection, and is not known to be stored.
type outgoing struct {
	segment
	source *conn
}

// collect takes a segment from each connection that has one, up to a limit.
func (x *exchange) collect(limit int) (taken []outgoing) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for key, c := range x.conns { // in a random order, so that none starves
		if len(taken) == limit {
			break
		}
		if s, ok := c.take(); ok {
			if taken = append(taken, outgoing{s, c}); s.flags&closes != 0 {
				delete(x.conns, key)
			}
		}
	}
	return taken
}

// deliver gives a row, which was claimed no sooner than at, to its connection.
func (x *exchange) deliver(row sqlqueue.Message, at time.Time) error {
	s, err := decodeSegment(row.Body)
	if err != nil {
		return err
	}
	s.expires = at.Add(min(row.TTL, maxAge))
	key := connKey{s.from, s.conn}
	x.mu.Lock()
	defer x.mu.Unlock()
	c := x.conns[key]
	if c == nil {
		if s.flags&opens == 0 { // its end here has closed, and has said so
			return nil
		}
		c = newConn(x.self, key, 0, x.wake)
		select {
		case x.incoming <- c:
			x.conns[key] = c
		default:
			return errors.New("too many connections are waiting to be accepted")
		}
	}
	c.give(s)
	return nil
}
