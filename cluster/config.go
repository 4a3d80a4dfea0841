package cluster

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/rove-agents/rove/cluster/internal/wire"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/netx"
)

// Network opens the gossip port and dials others. It has the methods Listen(addr),
// ListenPacket(addr) and Dial(ctx, addr), with the results that they have in package net.
type Network = netx.Network

// Config describes a node to Start. Name is required, and Society or Seeds.
type Config struct {
	// Society is learned from the first seed that answers if it is empty.
	Society string
	Name    string
	// Run must be higher than that of any earlier run with this Identity.
	Run uint64
	// Identity stands for the node's data folder, and is the same across
	// restarts. It tells a restart from a second node with the same name.
	Identity uint64
	// Listen is the address for both TCP and UDP; by default 127.0.0.1:0, where
	// port 0 picks a free one.
	Listen string
	// Advertise is where peers reach this node, if not at Listen. It is required
	// when Listen is a wildcard. A host name in it is resolved once.
	Advertise string
	// Seeds are gossip addresses to join through. They may include this node and
	// nodes that are not up yet. Host names are resolved at every attempt.
	Seeds []string
	// Known are addresses at which members were in an earlier run. Start tries
	// them once if no seed leads to a member, and only logs a refusal.
	Known []string
	// Secrets, if it returns any, encrypts gossip with the first, and keeps out
	// nodes that use none of them. It is called at every use, so they can change.
	Secrets func() []string
	Profile Profile
	// Receive is given the messages from Send, one at a time, and may keep them.
	// It may call any method but Close. While it blocks, messages queue up to a
	// limit and gossip carries on. The first call can coincide with Start's
	// return, and a message can come just before its sender is in Members.
	Receive func(from string, msg []byte)
	// Network is the operating system's by default.
	Network Network
	// Logger is told of members that come and go, and of refusals. By default
	// nothing is logged.
	Logger *slog.Logger
}

func (cfg Config) withDefaults() Config {
	cfg.Listen = cmp.Or(cfg.Listen, "127.0.0.1:0")
	if cfg.Network == nil {
		cfg.Network = netx.System{}
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	return cfg
}

func (cfg Config) check() error {
	if err := names.CheckNode(cfg.Name); err != nil {
		return fmt.Errorf("node: %w", err)
	}
	if err := names.CheckNode(cfg.Society); err != nil && cfg.Society != "" {
		return fmt.Errorf("society: %w", err)
	}
	if err := cfg.Profile.Check(); err != nil {
		return fmt.Errorf("node %q: %w", cfg.Name, err)
	}
	return checkSeeds(cfg.Seeds)
}

func checkSeeds(seeds []string) error {
	for _, seed := range seeds {
		if _, _, err := wire.Split(seed); err != nil {
			return fmt.Errorf("seed: %w", err)
		}
	}
	return nil
}

func (cfg Config) port(id string) wire.Config {
	return wire.Config{
		Network: cfg.Network, Listen: cfg.Listen, Advertise: cfg.Advertise,
		Society: cfg.Society, Secrets: cfg.Secrets, ID: id,
	}
}
