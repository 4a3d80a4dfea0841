package cli

import (
	"context"
	"errors"
	"os/signal"
	"sync"
	"syscall"
)

// errEnough ends a stream as the user wished.
var errEnough = errors.New("enough")

// untilEnough runs a command that prints a stream. That ends well at Ctrl-C, when nobody
// reads standard output any more, and when errEnough is returned or given to end.
func untilEnough(ctx context.Context, run func(ctx context.Context, end context.CancelCauseFunc) error) error {
	signal.Ignore(syscall.SIGPIPE)
	signalled, _, release := watchSignals(ctx, false)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, end := context.WithCancelCause(signalled)
	defer end(nil)
	watchers.Go(func() {
		awaitHangUp(ctx)
		end(errEnough)
		release() // a second signal kills it, should it be stuck in a write
	})
	err := run(ctx, end)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errEnough) || errors.Is(err, context.Canceled) || errors.Is(err, errBrokenPipe) {
		return nil
	}
	return err
}
