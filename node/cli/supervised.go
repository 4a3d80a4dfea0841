package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// This file is a node's side of "up". The node reads briefings from its standard
// input, and shuts down when that closes, which it does however "up" ends. It
// answers in marked lines on its standard error: the three standard streams are
// all that a child inherits on every system.

const (
	supervisedFlag = "supervised"
	bulletinMark   = "\x00rove "
	// shutdownTime is how long a node has to stop when all of them do.
	shutdownTime = 4 * time.Second
)

// briefing is what "up" tells a node, beside its flags. Later ones have only a new Text.
type briefing struct {
	File string
	Text []byte
	// Env is for the node's settings. The process's own stays whole.
	Env   []string
	Peers []string
	// Database is that flag, whose password a command line would show to all.
	Database string
}

// newest holds the latest content of the file that has yet to be taken. It has room for one.
type newest chan []byte

// offer never waits. It is for one goroutine.
func (n newest) offer(text []byte) {
	select {
	case <-n:
	default:
	}
	n <- text
}

// bulletin is what a node tells "up": its addresses once it has started, then
// that it has met its peers; or else why it ended.
type bulletin struct {
	Gossip, Admin string
	Met           bool
	Failure       string
}

func (p *program) post(b bulletin) {
	text, _ := json.Marshal(b)                                 // strings and a bool
	_, _ = fmt.Fprintf(p.stderr, "%s%s\n", bulletinMark, text) // "up" may have been killed
}

func (p *program) runSupervised(ctx context.Context, log logging, flags society.Flags) error {
	// Once "up" is gone, a line of log must not cut the shutdown short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// "up" passes the file on. A SIGHUP to all processes of this name must not kill the nodes.
	catchHangups()
	var b briefing
	briefings := json.NewDecoder(os.Stdin)
	if err := briefings.Decode(&b); err != nil {
		return fmt.Errorf("read the briefing from up: %w", err)
	}
	flags.Database = b.Database
	var floor slog.LevelVar
	floor.Set(slog.LevelDebug)
	muffle := func(below slog.Level) {
		if log.level > slog.LevelDebug {
			floor.Set(below)
		}
	}
	muffle(slog.LevelWarn)
	dismissed, dismiss := context.WithCancel(ctx)
	defer dismiss()
	files := make(newest, 1)
	go func() { // it ends with the process
		for next := new(briefing); briefings.Decode(next) == nil; next = new(briefing) {
			files.offer(next.Text)
		}
		muffle(slog.LevelError)
		dismiss()
		time.Sleep(2*shutdownTime + flushTime) // in case nobody is left to kill a node that hangs
		os.Exit(1)
	}()

	stop, abort, release := watchSignals(dismissed, true)
	defer release()
	s, err := p.serve(stop, log.handler(p.stderr, true), &floor,
		node.WithFileText(b.File, b.Text), node.WithEnv(b.Env), node.WithFlags(flags))
	if err == nil {
		defer s.release()
		p.post(bulletin{Gossip: s.GossipAddress(), Admin: s.admin})
		defer onMeeting(s.Node, b.Peers, func() { p.post(bulletin{Met: true}) })()
		err = s.obey(dismissed, stop, abort, files)
	}
	if err != nil && dismissed.Err() == nil {
		p.post(bulletin{Failure: err.Error()})
		return errReported
	}
	return nil
}

// obey runs the node until it ends, is told to drain, or is dismissed with all the others.
func (s *served) obey(dismissed, stop, abort context.Context, files newest) error {
	for stop.Err() == nil {
		select {
		case <-s.Done():
			return s.ended()
		case text := <-files:
			s.reload(stop, text, nil)
		case <-stop.Done():
		}
	}
	if dismissed.Err() == nil {
		if err := s.drain(abort); dismissed.Err() == nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(dismissed), shutdownTime)
	defer cancel()
	if err := s.Shutdown(ctx); err != nil {
		s.logger.Warn("the node left something behind", "error", err)
	}
	return nil
}

// onMeeting calls met once each of the peers has been a live member.
func onMeeting(n *node.Node, peers []string, met func()) (cancel func()) {
	missing, met := slices.Clone(peers), sync.OnceFunc(met)
	return n.WatchMembers(func(m cluster.Member) {
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == m.Name && m.Status.Live() })
		if len(missing) == 0 {
			met()
		}
	})
}
