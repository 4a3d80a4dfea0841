package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/rove-agents/rove/cluster/internal/wire"
)

// leaveTime is the most that Leave waits for peers that do not answer.
const leaveTime = 2 * time.Second

var errClosed = errors.New("gossip has stopped")

// Cluster is one node's membership of a society. Its methods are safe for
// concurrent use.
type Cluster struct {
	society   string
	log       *slog.Logger
	onReceive func(from string, msg []byte)

	table *table
	seeds seeds
	post  post
	// calls counts this node's meetings that have been answered and have not ended.
	calls atomic.Int32

	port       *wire.Port
	transport  *wire.Transport
	list       *memberlist.Memberlist
	publishing chan struct{} // a lock that may be held across a timer

	ctx     context.Context // ends at Close or eviction
	cancel  context.CancelCauseFunc
	started chan struct{}
	evicted chan error
	mu      sync.Mutex // orders spawn against the end of ctx
	wg      sync.WaitGroup
}

// Society returns the society's name.
func (c *Cluster) Society() string { return c.society }

// Self returns this node as its peers see it.
func (c *Cluster) Self() Member {
	m, _ := c.Member(c.table.me.name)
	return m
}

// Members returns one member for each name, this node included, sorted by name.
// One that left is listed for five minutes, and one that failed until it
// returns or is forgotten.
func (c *Cluster) Members() []Member { return c.table.members() }

// Member returns the member that Members lists under name.
func (c *Cluster) Member(name string) (Member, bool) {
	e, ok := c.table.lookup(name)
	if !ok {
		return Member{}, false
	}
	return e.member(), true
}

// SetDraining switches this node between Alive and Draining. Self shows it on
// return, and peers are told in the background.
func (c *Cluster) SetDraining(draining bool) {
	if c.table.change(func(s *state) { s.draining = draining }) {
		c.announce()
	}
}

// SetProfile replaces this node's profile, unless [Profile.Check] fails. Self
// shows it on return, and peers are told in the background.
func (c *Cluster) SetProfile(p Profile) error {
	err := p.Check()
	if err == nil && c.table.setProfile(p) {
		c.announce()
	}
	return err
}

func (c *Cluster) announce() {
	c.publish()
	for _, p := range c.table.peers() {
		c.table.revisit(p.id)
	}
}

// Forget drops a failed or left member from this node's list, and stops looking
// for it unless it is a seed. If it turns out to be alive, it is listed again.
// For a live or unknown name Forget does nothing.
func (c *Cluster) Forget(name string) { c.table.forget(name) }

// Evicted yields one error, which wraps ErrNameInUse or ErrSuperseded, if this
// node must stop. Gossip has then ended already; Close is still due. Of two
// nodes that find out late that they share a name, the later to start gives way.
func (c *Cluster) Evicted() <-chan error { return c.evicted }

func (c *Cluster) evict(cause error) {
	if c.stop(cause) {
		c.evicted <- cause
	}
}

// Leave tells the live members that this run is over, so that they list it as
// Left and never as Failed. On return all that answer promptly know, and they
// tell the rest. If none answers within two seconds Leave logs that and gives
// up; it fails only if ctx ends before any peer knows. Call Close next.
func (c *Cluster) Leave(ctx context.Context) error {
	if c.ctx.Err() != nil {
		return nil //nolint:nilerr // a closed cluster has nobody to tell
	}
	if c.table.change(func(s *state) { s.left = true }) {
		c.publish()
	}
	var addrs []string
	for _, p := range c.table.peers() {
		addrs = append(addrs, p.addr.String())
	}
	if len(addrs) == 0 {
		return nil
	}
	for _, o := range c.meetAll(ctx, addrs, leaveTime, 0) {
		if o.err == nil {
			return nil
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("leave society %s: %w", c.society, context.Cause(ctx))
	}
	c.log.Info("left without reaching any member")
	return nil
}

// Close frees the port and waits for the cluster's goroutines, calls of Receive
// and of watchers included. Without Leave, peers will find this node failed. It
// may be called again, and always returns nil.
func (c *Cluster) Close() error {
	c.stop(errClosed)
	c.wg.Wait()
	return nil
}

// stop reports whether this call was the one that stopped the cluster.
func (c *Cluster) stop(cause error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := c.ctx.Err() == nil
	c.cancel(cause)
	return first
}

// spawn runs f on a goroutine that Close waits for, unless the cluster has
// stopped.
func (c *Cluster) spawn(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.wg.Go(f)
	}
}
