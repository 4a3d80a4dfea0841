package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

const (
	// answerTime is how long the admin API outlasts its node, for answers under way.
	answerTime = 2 * time.Second
	// slowStart is how long a start may take before the log says what it waits for.
	slowStart = 2 * time.Second
)

// served is a node of this process, with its admin API and its entry in the registry.
type served struct {
	*node.Node
	logger     *slog.Logger
	tracing    trace.TracerProvider
	server     *admin.Server
	admin      string
	console    string
	unregister func()
}

// serve starts a node, whose platform logs nothing below floor. ctx bounds only the start.
func (p *program) serve(ctx context.Context, handler slog.Handler, floor slog.Leveler, ofCommand ...node.Option) (*served, error) {
	config, err := node.Check(p.options(ofCommand...)...)
	if err != nil {
		return nil, err
	}
	self, err := config.Self()
	if err != nil {
		return nil, err
	}
	limits, err := httpLimits(p.setup().Env)
	if err != nil {
		return nil, err
	}
	logger := cmp.Or(p.setup().Logger, slog.New(handler))
	s := &served{logger: logger.With("node", self.Name), unregister: func() {}}
	if s.tracing, err = p.tracerProvider(ctx, config.Name(), self.Name, s.logger); err != nil {
		return nil, err
	}
	options := []admin.Option{admin.WithLimits(limits)}
	if self.Insecure {
		options = append(options, admin.Insecure())
	}
	if s.server, err = admin.Listen(self.Admin, strings.Join(config.Secrets(), ","), options...); err != nil {
		return nil, fmt.Errorf("node %s: %w", self.Name, err)
	}
	s.admin = dialable(s.server.Address(), self)
	s.console = consoleURL(s.admin, self, len(config.Secrets()) > 0)
	if config.Name() == "" && len(self.Join) > 0 {
		defer time.AfterFunc(slowStart, func() { s.logger.Warn("still waiting to join", "seeds", self.Join) }).Stop()
	}
	logger = slog.New(muffled{logger.Handler(), floor})
	ofCommand = append(ofCommand, node.WithData(config.Data()), node.WithAdminAddress(s.admin), node.WithLogger(logger), node.WithTracerProvider(s.tracing))
	if s.Node, err = node.Start(ctx, p.options(ofCommand...)...); err != nil {
		s.release()
		return nil, err
	}
	// Whoever has seen /readyz succeed can rely on the registry.
	local := dialable(s.server.Address(), society.Node{})
	data, _ := filepath.Abs(config.Data()) // without it, backup needs --data
	e := entry{Society: s.Society(), Node: s.Name(), Admin: local, Data: data, Postgres: config.Database() != ""}
	if unregister, err := register(e); err != nil {
		s.logger.Warn("commands will need --admin to find this node", "error", err)
	} else {
		s.unregister = unregister
	}
	s.server.Attach(s.Node)
	return s, nil
}

// dialable replaces a wildcard host by the one at which the node is dialled for gossip.
func dialable(bound string, self society.Node) string {
	wildcard := func(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
	host, port, _ := net.SplitHostPort(bound) // an address that is not one has no host
	for _, other := range []string{self.Advertise, self.Gossip, "127.0.0.1:0"} {
		if wildcard(host) {
			host, _, _ = net.SplitHostPort(other)
		}
	}
	return net.JoinHostPort(host, port)
}

// release ends what surrounds the node.
func (s *served) release() {
	defer s.flushSpans()
	s.unregister()
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	if err := s.server.Close(ctx); err != nil {
		s.logger.Debug("the admin API closed early", "error", err)
	}
}

// ended returns why the node ended by itself, or nil if it was drained.
func (s *served) ended() error {
	if err := s.Err(); err != nil {
		return fmt.Errorf("node %s: %w", s.Name(), err)
	}
	s.logger.Info("drained")
	return nil
}

// drain moves the agents away and shuts down. Agents that no node can take stop
// here, which is no failure: the node was told to go. If abort ends first, the
// node is left to die with the process.
func (s *served) drain(abort context.Context) error {
	err := withProgress(func() error { return s.Evacuate(abort) }, func(context.Context) (int, bool) {
		return s.Count(s.Name()), true
	}, func(left int) { s.logger.Info("draining", "agents", left) })
	if abort.Err() != nil {
		return context.Cause(abort)
	}
	if err != nil && s.Err() == nil {
		s.logger.Warn("some agents stop with the node", "error", err)
	}
	err = s.Shutdown(abort)
	switch {
	case abort.Err() != nil:
		return context.Cause(abort)
	case s.Err() != nil:
		return s.ended()
	case err != nil:
		s.logger.Warn("the node left something behind", "error", err)
	}
	s.logger.Info("stopped")
	return nil
}
