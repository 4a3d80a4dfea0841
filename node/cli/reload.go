package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/internal/filewatch"
	"github.com/rove-agents/rove/society"
)

// ownFile is the society file of "run" or "up", as it was read at the start.
type ownFile struct {
	path  string // empty if there is none
	text  []byte
	watch bool
}

func addWatchFlag(cmd *cobra.Command, f *ownFile) {
	cmd.Flags().BoolVar(&f.watch, "watch", false, "apply the file again whenever it changes, as SIGHUP does")
}

// read reads the file once for all who need it, since it may change or be a pipe.
func (f *ownFile) read(path string) (err error) {
	if info, err := os.Stat(path); f.watch && err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--watch needs a regular file, and %s is not one", path)
	}
	f.path = path
	if f.text, err = filewatch.Read(path); err != nil {
		return fmt.Errorf("read the society file: %w", err)
	}
	return nil
}

// hangups holds a SIGHUP until it is followed. It is caught from the start, since by default it kills.
type hangups chan os.Signal

func catchHangups() hangups {
	h := make(hangups, 1)
	signal.Notify(h, syscall.SIGHUP)
	return h
}

// follow passes on the file's content after each SIGHUP and, with --watch, each change,
// until release. A SIGHUP that means that the terminal has gone calls quit instead.
func (f ownFile) follow(ctx context.Context, h hangups, quit func(), reload func(context.Context, []byte, error)) (release func()) {
	ctx, cancel := context.WithCancel(ctx)
	asked := make(chan struct{}, 1)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-h:
			}
			switch {
			case terminalGone():
				quit()
			case f.path == "":
				reload(ctx, nil, errors.New("the node was started with none"))
			case len(asked) == 0:
				asked <- struct{}{}
			}
		}
	})
	report := func(text []byte, err error) { reload(ctx, text, err) }
	running.Go(func() {
		filewatch.Watcher{Path: f.path, Text: f.text, Always: f.watch, Asked: asked, Report: report}.Run(ctx)
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// reload applies the node's own file again, and logs how that went.
func (s *served) reload(ctx context.Context, text []byte, err error) {
	var result society.Result
	if err == nil {
		result, err = s.Reload(ctx, text)
	}
	if err != nil && !errors.Is(err, society.ErrNotFollowed) {
		if ctx.Err() == nil {
			s.logger.Error("the society file is not applied; the last good configuration stays", "error", err)
		}
		return
	}
	for _, conflict := range result.Conflicts {
		s.logger.Warn("the society file overrides an edit made at run time", "edit", conflict.String())
	}
	for _, d := range result.Differences {
		if d.NextStart || d.OverriddenBy != "" {
			s.logger.Warn("a change in the society file has no effect now", "change", d.String())
		}
	}
	if result.Unlisted {
		s.logger.Warn("the society file does not list this node, which runs on")
	}
	if err != nil {
		s.logger.Warn("the society file is applied in part", "version", result.Version, "error", err)
		return
	}
	s.logger.Info("applied the society file", "version", result.Version, "changes", len(result.Differences))
}

// reload gives a new file to every node, unless all would find the same fault in it.
func (s *supervisor) reload(pl *plan, text []byte, err error) {
	var config *society.Society
	if err == nil {
		config, err = s.check(pl, text)
	}
	if err != nil {
		s.note("%s is not applied; the last good configuration stays:", pl.path)
		s.complain(err)
		return
	}
	started := map[string]bool{}
	for _, c := range s.children {
		started[c.name] = true
		c.files.offer(text)
	}
	for _, n := range config.Nodes() {
		if !started[n.Name] {
			s.note("node %s is new in the file, and was not started; use run with --name and --join, or start up again", n.Name)
		}
	}
}
