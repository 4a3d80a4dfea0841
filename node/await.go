package node

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
)

// The host and the white pages answer through callbacks. This file turns those into calls that wait.

// orderTimeout bounds an operation whose context has no deadline, beyond the time
// that the limits give its moves.
const orderTimeout = 30 * time.Second

// remaining returns the time until ctx's deadline, or otherwise.
func remaining(ctx context.Context, otherwise time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return otherwise
}

// await starts something that ends with a callback, and waits for that.
func (n *Node) await(ctx context.Context, start func(done func(error))) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	start(func(err error) { ended <- err })
	var err error
	select {
	case err = <-ended:
		return err
	case <-ctx.Done():
		err = ctx.Err()
	case <-n.done:
		err = cmp.Or(n.Err(), n.errShutDown())
	}
	select {
	case err = <-ended:
	default:
	}
	return err
}

// whileRunning returns a context that also ends when the node begins to close.
func (n *Node) whileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(n.ending, cancel)
	return ctx, func() { stop(); cancel() }
}

// wait is await that also ends as soon as the node begins to close.
func (n *Node) wait(ctx context.Context, start func(done func(error))) error {
	ctx, cancel := n.whileRunning(ctx)
	defer cancel()
	err := n.await(ctx, start)
	if err != nil && n.ending.Err() != nil {
		return n.errShutDown()
	}
	return err
}

func (n *Node) errShutDown() error { return fault.Closed.New("node %s has shut down", n.Name()) }

// report waits for what the host passes to a callback.
func report[T any](ctx context.Context, n *Node, ask func(func(T))) (none T, err error) {
	found := make(chan T, 1)
	if err := n.await(ctx, func(done func(error)) { ask(func(answer T) { found <- answer; done(nil) }) }); err != nil {
		return none, err
	}
	return <-found, nil
}

// order waits for an operation of the host, which gets a little less time than
// the caller, so that a time-out can say what it was waiting for.
func (n *Node) order(ctx context.Context, what string, otherwise time.Duration, start func(time.Duration, func(error))) error {
	timeout := remaining(ctx, otherwise)
	err := n.await(ctx, func(done func(error)) { start(timeout-min(timeout/20, 200*time.Millisecond), done) })
	if errors.Is(err, context.DeadlineExceeded) { // the host was too busy to say it first
		err = fault.Timeout.New("%s: timed out", what)
	}
	if _, bounded := ctx.Deadline(); bounded && errors.Is(err, agent.ErrTimeout) {
		return deadlineError{err}
	}
	return err
}

// deadlineError is also [context.DeadlineExceeded].
type deadlineError struct{ error }

func (e deadlineError) Unwrap() []error { return []error{e.error, context.DeadlineExceeded} }

// fetch is [Node.order] for one that has a result.
func fetch[T any](ctx context.Context, n *Node, what string, start func(time.Duration, func(T, error))) (none T, err error) {
	found := make(chan T, 1)
	err = n.order(ctx, what, orderTimeout, func(d time.Duration, done func(error)) {
		start(d, func(result T, err error) { found <- result; done(err) })
	})
	if err != nil {
		return none, err
	}
	return <-found, nil
}

// command has a relay of a kind, on any node, carry out a request.
func (n *Node) command(ctx context.Context, name, kind string, request []byte) ([]byte, error) {
	return fetch(ctx, n, name, func(d time.Duration, done func([]byte, error)) { n.host.Command(name, kind, request, d, done) })
}

// agentsAtOnce is how many agents one call asks, or moves, at a time.
const agentsAtOnce = 64

// inParallel returns what f gives for each item, in their order, with up to limit calls at a time.
func inParallel[T, R any](items []T, limit int, f func(T) R) []R {
	results, slots := make([]R, len(items)), make(chan struct{}, limit)
	var calls sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		calls.Go(func() {
			results[i] = f(item)
			<-slots
		})
	}
	calls.Wait()
	return results
}

// askNodes asks all at once, so that silent ones cost one time-out together. It
// returns the answers in order, zero where the error names the node.
func askNodes[R any](nodes []string, ask func(node string) (R, error)) ([]R, error) {
	answers, errs := make([]R, len(nodes)), make([]error, len(nodes))
	var calls sync.WaitGroup
	for i, node := range nodes {
		calls.Go(func() {
			answer, err := ask(node)
			answers[i], errs[i] = answer, onNode(node, err)
		})
	}
	calls.Wait()
	return answers, errors.Join(errs...)
}
