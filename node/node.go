// Package node runs one node of a society inside a Go program: it hosts agents,
// carries their messages, and gossips with the other nodes.
//
// A node is a plain value, and one process can run many. Its methods are safe
// for concurrent use. Those with a context wait, so a handler should call them
// only through [agent.Context.Go].
package node

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/stage"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/flows"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/internal/tracing"
	"github.com/rove-agents/rove/node/internal/watch"
	"github.com/rove-agents/rove/society"
	"github.com/rove-agents/rove/whitepages"
)

const (
	// shutdownTimeout bounds a shutdown whose context has no deadline.
	shutdownTimeout = 20 * time.Second
	// handlerWait is how long a node that is closing waits for handlers to return.
	handlerWait = time.Second
)

type door = inside.Door //nolint:unused // so that the field is not exported

// Node is a running node.
type Node struct {
	door //nolint:unused // inside.Of calls its method

	program    *program
	logger     *slog.Logger
	tracer     *tracing.Tracer
	folder     string
	fileFolder string // that of the society file, where relative paths start
	database   string // its source, without secrets

	store     *society.Store
	env       mts.Env
	late      lateHost
	secrets   *keyring.Ring
	security  security
	parts     atomic.Pointer[parts]
	following chan struct{} // the lock of a change of parts, which is held across timers

	courier courier
	cluster membership
	pages   *whitepages.Directory
	system  *actor.ActorSystem
	pool    *stage.Pool
	host    *host.Host
	flows   *flows.Engine
	journal *watch.Journal
	closers []func() error
	floor   *heapFloor

	quit      chan error      // the node is to end, for that cause
	stopping  atomic.Bool     // not a sync.Once, to wait for which would stop a test's virtual time
	releasing atomic.Bool     // likewise
	ending    context.Context // ends when the node begins to close, and done when it has
	end       context.CancelFunc
	done      chan struct{}
	resending sync.Mutex
	profiling chan struct{} // a lock, whose holder waits for a timer

	mu  sync.Mutex
	err error
}

// Name returns the node's name.
func (n *Node) Name() string { return n.cluster.Self().Name }

// Society returns the name of the node's society.
func (n *Node) Society() string { return n.cluster.Society() }

// GossipAddress returns the address through which other nodes can join, or "" for a single node.
func (n *Node) GossipAddress() string { return n.cluster.Self().Gossip }

// Folder returns where the node keeps its files, or "" if it keeps none.
func (n *Node) Folder() string { return n.folder }

// Limits returns the limits in force.
func (n *Node) Limits() society.Limits { return n.parts.Load().limits }

// ActorSystem returns the protoactor system that the node's agents run in.
// Ordinary actors in it reach any agent through [agent.PID].
func (n *Node) ActorSystem() *actor.ActorSystem { return n.system }

// Done is closed once the node has ended: after [Node.Shutdown] or [Node.Close],
// after a drain, or because the society has put another in its place.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err returns why the node ended, if it was not asked to.
func (n *Node) Err() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.err
}

func (n *Node) supervise() {
	var cause error
	select {
	case <-n.done:
		return
	case cause = <-n.cluster.Evicted():
	case cause = <-n.quit:
	}
	if cause == nil {
		if err := n.Shutdown(context.Background()); err != nil {
			n.logger.Warn("the node left something behind", "error", err)
		}
		return
	}
	n.mu.Lock()
	n.err = cause
	n.mu.Unlock()
	n.Close()
}

// Shutdown stops the node's agents where they are and leaves the society; call
// [Node.Evacuate] first to keep them running. Messages that the node has
// accepted are delivered, or handed to a peer. With a data folder, the agents'
// names stay reserved and their mail waits until the node returns. Durable agents
// resume on other nodes. Stages of flows have half of the time to finish.
//
// It returns by ctx's deadline, or in 20 s without one, and the node has then
// ended. The error names the handlers and the messages that it had to leave.
func (n *Node) Shutdown(ctx context.Context) (err error) {
	if n.stopping.Swap(true) {
		<-n.done
		return nil
	}
	timeout := remaining(ctx, shutdownTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lost := n.flows.Shutdown(ctx, timeout/2)
	err = n.await(ctx, func(done func(error)) { n.host.Shutdown(remaining(ctx, 0)*9/10, done) })
	if errors.Is(err, fault.Closed) {
		err = nil
	} else if left := n.cluster.Leave(ctx); left != nil {
		n.logger.Warn("no peer heard that this node left", "error", left)
	}
	n.release(ctx)
	if lost != nil {
		err = errors.Join(err, lost)
	}
	return err
}

// Close ends the node at once, as a crash would: its peers find it failed.
func (n *Node) Close() { n.release(context.Background()) }

func (n *Node) release(ctx context.Context) {
	if n.releasing.Swap(true) {
		<-n.done
		return
	}
	defer close(n.done)
	n.end()
	n.floor = nil
	if n.flows != nil {
		n.flows.Halt()
	}
	if n.host != nil {
		closed := make(chan struct{})
		n.host.Close(func() { close(closed) })
		<-closed
		n.host.Transport().Close()
	}
	for _, closer := range slices.Backward(n.closers) {
		if err := closer(); err != nil {
			n.logger.Warn("cannot close a part of the node", "error", err)
		}
	}
	if n.system != nil {
		ctx, cancel := context.WithTimeout(ctx, handlerWait)
		defer cancel()
		_ = n.pool.Close(ctx) // a handler that never returns keeps its goroutine
		n.system.Shutdown()
	}
}
