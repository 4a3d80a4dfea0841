package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/rove-agents/rove/cluster/internal/wire"
)

// refusalLogEvery limits the warnings about nodes that were turned away.
const refusalLogEvery = time.Minute

// Start listens, and makes one short round over the seeds and the members that
// they name. Those that answered are then in Members, and list this node.
// Finding nobody is no error: the search goes on in the background. ctx bounds
// only the call.
//
// It fails with ErrRefused if a seed refused this node and none admitted it,
// with ErrSuperseded if a later run is listed, and with ErrNameInUse if another
// node has the name. If that node is silent, Start waits the few seconds until
// it is found failed, and takes the name.
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	cfg = cfg.withDefaults()
	err := cfg.check()
	if err != nil {
		return nil, err
	}
	if cfg.Society, err = Discover(ctx, cfg); err != nil {
		return nil, err
	}
	c, err := open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := c.join(ctx, cfg.Known); err != nil {
		_ = c.Close()
		return nil, err
	}
	c.table.established()
	c.spawn(c.seek)
	c.Watch(c.logChange)
	close(c.started)
	return c, nil
}

// open returns a cluster that answers at its port and has met nobody.
func open(ctx context.Context, cfg Config) (*Cluster, error) {
	id := newID(cfg.Name)
	port, err := wire.Open(ctx, cfg.port(id))
	if err != nil {
		return nil, fmt.Errorf("gossip: %w", err)
	}
	me := claim{id, cfg.Name, cfg.Run, cfg.Identity, time.Now().UnixNano(), port.Addr}
	c := &Cluster{
		society:    cfg.Society,
		log:        cfg.Logger,
		onReceive:  cfg.Receive,
		table:      newTable(me, cfg.Profile.encode()),
		seeds:      seeds{ids: map[string]string{}},
		port:       port,
		publishing: make(chan struct{}, 1),
		started:    make(chan struct{}),
		evicted:    make(chan error, 1),
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.seeds.add(cfg.Seeds)
	c.openPost()
	c.transport = wire.NewTransport(c.ctx, port, c.table.revisit)
	if c.list, err = memberlist.Create(c.memberlistConfig()); err != nil {
		c.cancel(errClosed)
		port.Serve(c.ctx, c.handlers()) // only releases it
		return nil, fmt.Errorf("gossip: %w", err)
	}
	c.spawn(func() {
		port.Serve(c.ctx, c.handlers())
		_ = c.list.Shutdown() // never fails
	})
	return c, nil
}

func (c *Cluster) handlers() wire.Handlers {
	var quietUntil atomic.Int64
	return wire.Handlers{
		Packet: func(purpose wire.Purpose, payload []byte, from net.Addr) {
			switch purpose {
			case wire.ForMemberlist:
				c.transport.HandlePacket(payload, from)
			case wire.ForMessages:
				c.receive(payload)
			default:
			}
		},
		Stream: func(purpose wire.Purpose, s *wire.Stream) {
			switch purpose {
			case wire.ForNothing:
			case wire.ForMemberlist:
				c.transport.HandleStream(s)
			case wire.ForMessages:
				c.receiveStream(s)
			case wire.ForMeeting:
				if err := c.answer(s); err != nil {
					c.log.Debug("a meeting ended early", "from", s.RemoteAddr(), "err", err)
				}
			}
		},
		Rejected: func(from net.Addr, err error) {
			level, now, quiet := slog.LevelDebug, time.Now().UnixNano(), quietUntil.Load()
			if errors.Is(err, ErrRefused) && now >= quiet && quietUntil.CompareAndSwap(quiet, now+int64(refusalLogEvery)) {
				level = slog.LevelWarn
			}
			c.log.Log(c.ctx, level, "turned a caller away from the gossip port", "from", from, "err", err)
		},
	}
}

func (c *Cluster) logChange(m Member) {
	if m.Name == c.table.me.name {
		return
	}
	level := slog.LevelInfo
	if m.Status == Failed {
		level = slog.LevelWarn
	}
	c.log.Log(c.ctx, level, "member changed", "member", m.Name, "status", m.Status.String(), "run", m.Run, "address", m.Gossip)
}
