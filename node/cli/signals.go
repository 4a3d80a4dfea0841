package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
)

var errSecondSignal = errors.New("stopped at once by a second signal")

// goRunPath matches where "go run" puts a program: in its work folder or its cache.
var goRunPath = regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)/[^/]+$`)

// watchSignals returns a context that ends at the first Ctrl-C or SIGTERM, and
// one that ends at the second. Call release when they are no longer needed.
//
// With outliveGo unset, the end of a "go run" that started the program counts
// as a first signal, since "go run" passes none on.
func watchSignals(ctx context.Context, outliveGo bool) (stop, abort context.Context, release func()) {
	abort, cancelAbort := context.WithCancelCause(ctx)
	stop, cancelStop := context.WithCancel(abort)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	var watchers sync.WaitGroup
	watchers.Go(func() {
		for _, cancel := range []func(){cancelStop, func() { cancelAbort(errSecondSignal) }} {
			select {
			case <-signals:
				cancel()
			case <-abort.Done():
			}
		}
	})
	if path, err := os.Executable(); err == nil && !outliveGo && goRunPath.MatchString(filepath.ToSlash(path)) {
		watchers.Go(func() {
			awaitParent(stop)
			cancelStop()
		})
	}
	return stop, abort, func() {
		signal.Stop(signals)
		cancelStop()
		cancelAbort(nil)
		watchers.Wait()
	}
}
