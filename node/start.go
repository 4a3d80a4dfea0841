package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/linking"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/internal/stage"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/node/internal/tracing"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/node/internal/watch"
	"github.com/rove-agents/rove/society"
	"github.com/rove-agents/rove/whitepages"
)

// publishWait is how long a start waits for a silent peer to take its names.
const publishWait = time.Second

// Start starts a node. On return it gossips and has started its agents, and it
// and the nodes that answered know each other's names. It goes on looking for
// the other seeds.
// ctx bounds only the start; end the node with [Node.Shutdown].
func Start(ctx context.Context, options ...Option) (*Node, error) {
	p, err := newProgram(options)
	if err != nil {
		return nil, err
	}
	s := &starter{program: p, n: &Node{
		program: p, pool: stage.NewPool(), floor: holdHeapFloor(),
		done: make(chan struct{}), quit: make(chan error, 1), following: make(chan struct{}, 1), profiling: make(chan struct{}, 1),
	}}
	s.n.ending, s.n.end = context.WithCancel(context.Background())
	if s.Network == nil {
		s.Network = netx.System{}
	}
	for _, step := range []func(context.Context) error{
		s.configure, s.openFolder, s.openSecrets, s.findDatabase, s.prepareQueues, s.prepareFlows, s.configureEndpoints,
		s.makeTransport, s.join, s.resealSecrets, s.startAgents,
	} {
		if err := step(ctx); err != nil {
			s.n.release(ctx)
			if s.self.Name != "" {
				err = fmt.Errorf("node %s: %w", s.self.Name, err)
			}
			return nil, err
		}
	}
	go s.n.supervise()
	return s.n, nil
}

// starter is what the steps of a start pass on to each other.
type starter struct {
	*program
	n *Node

	config     *society.Society
	self       society.Node
	gossip     cluster.Config
	store      *society.Store
	ledger     ledger.Ledger
	stored     *ledger.Contents
	transport  mts.Config
	vault      vault.Vault
	vaultInUse bool
}

func (s *starter) configure(ctx context.Context) (err error) {
	if s.config, err = s.load(); err != nil {
		return err
	}
	if s.self, err = s.config.Self(); err != nil {
		return err
	}
	if s.n.fileFolder, err = filepath.Abs(filepath.Dir(s.config.File())); err != nil {
		return err
	}
	s.n.logger = cmp.Or(s.Logger, slog.Default()).With("node", s.self.Name)
	s.n.tracer = tracing.New(s.TracerProvider, s.self.Name)
	s.n.secrets = keyring.New(s.config.Secrets()...)
	s.gossip = cluster.Config{
		Society: s.config.Name(), Name: s.self.Name, Listen: s.self.Gossip, Advertise: s.self.Advertise,
		Seeds: slices.Concat(s.config.Seeds(), s.self.Join), Secrets: s.n.secrets.All, Network: s.Network, Logger: s.n.logger,
	}
	if s.IgnoreAddresses {
		s.gossip.Listen, s.gossip.Advertise, s.gossip.Seeds = s.Flags.Gossip, "", s.Flags.Join
	}
	if s.gossip.Society == "" && len(s.self.Join) == 0 {
		s.gossip.Society = "rove"
	}
	s.gossip.Society, err = s.discover(ctx)
	return err
}

func (s *starter) openFolder(ctx context.Context) (err error) {
	where := society.StoreOptions{Society: s.gossip.Society, Secrets: s.n.secrets.All}
	switch {
	case s.Disk != nil:
		where.Memory = &s.Disk.Store
		s.ledger, s.stored, err = s.Disk.Ledger.Open(time.Now())
	case s.Flags.Data == "":
		s.stored = ledger.Blank(time.Now())
	default:
		s.n.folder = society.NodeFolder(s.config.Data(), s.gossip.Society, s.self.Name)
		where.Folder = s.n.folder
		s.ledger, s.stored, err = ledger.Open(s.n.folder, time.Now())
	}
	if s.ledger != nil {
		s.n.closers = append(s.n.closers, s.ledger.Close)
	}
	if err != nil {
		return err
	}
	return s.openStore(ctx, where)
}

func (s *starter) openStore(ctx context.Context, where society.StoreOptions) error {
	store, merged, err := society.Open(ctx, s.config, where)
	if err != nil {
		return err
	}
	s.n.closers = append(s.n.closers, store.Close)
	for _, conflict := range merged.Conflicts {
		s.n.logger.Warn("the society file overrides an edit made at run time", "edit", conflict.String())
	}
	s.store, s.self = store, store.Node()
	return nil
}

func (s *starter) makeTransport(context.Context) error {
	n := s.n
	n.env = mts.Env{
		Society: s.gossip.Society, Node: s.self.Name, Run: s.stored.Run, Folder: n.folder, Database: s.databaseAddress(),
		Logger: n.logger, Registry: &n.late, Names: &n.late, Lanes: mts.NewLanes(), Network: s.pluginNetwork(),
		Secrets: n.secrets, Joint: linking.New(s.types, n.pool),
	}
	p, err := n.makeParts(new(parts), s.self)
	if err != nil {
		return err
	}
	if err := p.stores.checkSince(stores{}); err != nil { // one that is in use has been refused already
		n.logger.Warn("a store that nothing uses is not valid", "error", err)
	}
	n.parts.Store(p)
	n.closers = append(n.closers, n.closeParts)
	s.gossip.Profile.Links = p.addresses()
	s.transport = mts.Config{
		Limits: p.transportLimits(), Links: p.namedLinks(), Aspects: p.woven(s.Aspects),
		Policy: s.Policy, Lanes: n.env.Lanes, SendQueues: 4 * runtime.GOMAXPROCS(0),
	}
	return nil
}

func (s *starter) join(ctx context.Context) (err error) {
	n := s.n
	n.pages = whitepages.New(whitepages.Config{Node: s.self.Name, Run: s.stored.Run, Network: &n.courier, Logger: n.logger})
	n.closers = append(n.closers, func() error { n.pages.Close(); return nil })

	g := s.gossip
	g.Run, g.Identity = s.stored.Run, s.stored.ID
	g.Profile.Admin, g.Profile.Labels, g.Profile.Kinds = s.Admin, s.self.Labels, slices.Sorted(maps.Keys(s.kinds))
	g.Profile.Flows = n.flows.Offer()
	g.Receive = func(from string, msg []byte) {
		if err := n.pages.Receive(from, msg); err != nil {
			n.logger.Debug("dropped a white-pages message", "from", from, "error", err)
		}
	}
	for _, m := range s.stored.Roster {
		if m.GetGossip() != "" {
			g.Known = append(g.Known, m.GetGossip())
		}
	}
	if n.cluster, err = s.startMembership(ctx, g); err != nil {
		return err
	}
	n.closers = append(n.closers, n.cluster.Close)
	return nil
}

func (s *starter) startMembership(ctx context.Context, g cluster.Config) (membership, error) {
	if s.self.Single {
		return newSolo(g)
	}
	c, err := cluster.Start(ctx, g)
	if err != nil {
		return nil, err
	}
	s.n.courier.cluster.Store(c)
	return c, nil
}

func (s *starter) startAgents(ctx context.Context) error {
	n := s.n
	n.system = stage.NewSystem(slog.New(quieter{n.logger.Handler()}))
	n.journal = watch.NewJournal(s.self.Name)
	n.host = host.New(host.Config{
		Node: s.self.Name, Run: s.stored.Run, Kinds: s.kinds, Declared: s.declarations(), MoveTimeout: n.Limits().Move,
		Transport: s.transport, Types: s.types, Pages: n.pages, Cluster: n.cluster,
		Store: store{s.store}, Serve: n.serveConfig, News: n.journal.News, Flows: n.flows.Open, Ledger: s.ledger, Stored: s.stored,
		Vault: s.vault, OpenVault: s.vaultInUse, OnDemand: onDemand(s.store.OnDemand()),
		Runtime: stage.NewRuntime(n.system, n.pool), Clock: clock.System{}, Logger: n.logger, Tracer: n.tracer,
		Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Quit: func(cause error) {
			select {
			case n.quit <- cause:
			default:
			}
		},
	})
	n.late.host.Store(n.host)
	n.observe()
	n.serveTakers()
	n.serveRoutes()
	n.servePipelines()
	n.store = s.store
	n.store.Follow(follower{n})
	n.system.ProcessRegistry.RegisterAddressResolver(n.host.Resolve)
	started := make(chan struct{})
	n.host.Start(func() { close(started) })
	n.cluster.Watch(func(m cluster.Member) {
		n.journal.Member(m)
		n.host.MembersChanged()
		n.flows.MembersChanged()
	})
	select {
	case <-started:
		if len(s.Endpoints) > 0 {
			n.flows.Open()
			_ = n.await(ctx, n.host.Turn) // so that its port is among the names
		}
		n.publish(ctx)
		return nil
	case <-ctx.Done():
		return errors.Join(errors.New("its start was cut short"), ctx.Err())
	}
}

// publish waits briefly until the peers have this node's names. Should it fail
// next, they can then reserve them, or start its agents elsewhere.
func (n *Node) publish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, publishWait)
	defer cancel()
	if err := n.await(ctx, n.pages.Publish); err != nil {
		n.logger.Debug("a peer has yet to hear of this node's agents", "error", err)
	}
}

func (s *starter) declarations() []host.Declaration {
	others := slices.DeleteFunc(s.config.Nodes(), func(n society.Node) bool { return n.Name == s.self.Name })
	return declarations(append(others, s.store.Node())...)
}
