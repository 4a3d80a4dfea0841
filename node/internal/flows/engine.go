// Package flows runs a node's endpoints.
//
// Each stage has workers, and a few messages in hand for them (stage.go, attempt.go).
// One clerk has the database: in each transaction it commits all the stages that have
// ended since the last, and claims for all that have room (clerk.go, batch.go). An
// output that this node has room for is stored already claimed. For any other, the
// nodes that serve it are woken through the port, which is the engine's agent
// (port.go, peers.go). Non-persistent messages go through the port themselves (memory.go).
package flows

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Config is what an engine needs of its node.
type Config struct {
	Node         string
	Run          uint64
	Endpoints    []flow.Endpoint
	Interceptors []flow.Interceptor
	Database     *sqlqueue.Opener
	Types        *codec.Registry
	Logger       *slog.Logger
	MessageLimit func() int64

	// These are called only from [Engine.Open] on.
	Members func() []cluster.Member
	// Pin starts the port as an agent.
	Pin func(name string, port *Port)
	// Advertise is told when [Engine.Offer] has changed.
	Advertise func()
}

// Engine is one node's part in flows. It costs nothing until it is opened.
type Engine struct {
	cfg   Config
	site  *flowing.Site
	owner string // of its leases
	port  *Port
	ctx   context.Context // ends at Halt
	halt  context.CancelFunc
	group sync.WaitGroup

	// These do not change.
	endpoints map[string]*endpoint
	stages    map[string]*stage

	opening, adopting sync.Once
	refreshing        sync.Mutex

	mu      sync.Mutex
	opened  bool
	leaving bool // it takes no more than it must
	desk    desk
	peers   peers
	memory  memory
	calls   map[uint64]chan<- *flowpb.Envelope
	history history
}

// PortName returns the name of a node's port.
func PortName(node string) string { return "flows@" + node }

// runsOf begins the name under which each run of a node holds leases.
func runsOf(node string) string { return "node " + strconv.Quote(node) + ", run " }

func ownerOf(node string, run uint64) string { return runsOf(node) + strconv.FormatUint(run, 10) }

// New returns the engine for endpoints that [Check] has passed.
func New(cfg Config) *Engine {
	e := &Engine{
		cfg: cfg, owner: ownerOf(cfg.Node, cfg.Run), endpoints: map[string]*endpoint{}, stages: map[string]*stage{},
		calls: map[uint64]chan<- *flowpb.Envelope{}, peers: peers{all: map[string]*peer{}},
	}
	e.site = &flowing.Site{
		Node: cfg.Node, Port: PortName(cfg.Node), Logger: cfg.Logger, Types: cfg.Types, MessageLimit: cfg.MessageLimit, Sending: sending(cfg.Interceptors),
	}
	e.ctx, e.halt = context.WithCancel(context.Background())
	e.port = newPort(e)
	e.desk.init(&e.mu)
	e.memory.init()
	for _, d := range e.builtIn() {
		e.add(d)
	}
	for _, ep := range cfg.Endpoints {
		e.add(definitionOf(ep))
	}
	e.desk.inUse = len(cfg.Endpoints) > 0 && cfg.Database.Exists()
	return e
}

// Open starts the engine, if it has not started, and returns the node as a site of flows.
func (e *Engine) Open() *flowing.Site {
	e.opening.Do(func() {
		e.mu.Lock()
		e.opened = true
		e.spawn(e.clerk)
		e.spawn(e.cfg.Advertise)
		e.mu.Unlock()
		e.cfg.Pin(e.site.Port, e.port)
		e.MembersChanged()
	})
	return e.site
}

// spawn is called with the lock, so that no goroutine begins after Close has begun to wait.
func (e *Engine) spawn(f func()) {
	if e.ctx.Err() == nil {
		e.group.Go(f)
	}
}

// later calls f with the lock after d, unless the engine has halted.
func (e *Engine) later(d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.ctx.Err() == nil {
			f()
		}
	})
}

func (e *Engine) errClosed() error { return fault.Closed.New("node %s has shut down", e.cfg.Node) }

// store opens the database, if it is not open.
func (e *Engine) store(ctx context.Context) (*sqlqueue.Store, error) {
	if !e.cfg.Database.Exists() {
		return nil, e.errNoDatabase()
	}
	store, err := e.cfg.Database.Open(ctx)
	if err == nil {
		e.adopting.Do(func() { e.adopt(store.DB().ID()) })
	}
	return store, err
}

func (e *Engine) errNoDatabase() error {
	return fault.Refused.New("node %s has no database: set the society's, give the nodes one data folder, or make the flow non-persistent", e.cfg.Node)
}

// Check says why no node can take these endpoints, or returns nil.
func Check(endpoints []flow.Endpoint) error {
	var errs []error
	seen, size := map[string]bool{}, 0
	for _, ep := range endpoints {
		switch d := definitionOf(ep); {
		case d.Err != nil:
			errs = append(errs, d.Err)
		case d.Name == "":
			errs = append(errs, errors.New("an endpoint was not made by package flow"))
		case seen[d.Name]:
			errs = append(errs, fmt.Errorf("two endpoints are named %q", d.Name))
		case d.Settings.Check() != nil:
			errs = append(errs, fmt.Errorf("endpoint %q: %w", d.Name, d.Settings.Check()))
		}
		seen[ep.Name()], size = true, size+len(ep.Name())+3
	}
	if size > maxOffer {
		errs = append(errs, fmt.Errorf("the names of the endpoints take %d bytes; the limit is %d", size, maxOffer))
	}
	return errors.Join(errs...)
}
