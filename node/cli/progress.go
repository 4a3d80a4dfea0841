package cli

import (
	"context"
	"sync"
	"time"
)

const (
	progressEvery = 500 * time.Millisecond
	// progressRepeat is how often a number that stands still is shown again.
	progressRepeat = 5 * time.Second
)

// withProgress shows what measure finds before work begins, and as it changes.
func withProgress(work func() error, measure func(context.Context) (int, bool), show func(int)) error {
	ctx, cancel := context.WithCancel(context.Background())
	var last int
	var shown time.Time
	look := func() {
		if n, ok := measure(ctx); ok && (n != last || time.Since(shown) >= progressRepeat) {
			last, shown = n, time.Now()
			show(n)
		}
	}
	look()

	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				look()
			case <-ctx.Done():
				return
			}
		}
	})
	return work()
}
