package nodetest

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent/flow"
)

// Mock stands in for an endpoint that takes an M and replies with an R. It keeps
// the request of each attempt that commits, on any node, until the test expects it.
type Mock[M, R any] struct {
	endpoint flow.Endpoint
	answer   atomic.Pointer[func(*flow.Context, M) (R, error)]
	requests record[M]
}

// MockEndpoint returns a mock that answers as [flow.Single] does, or with a zero R
// if answer is nil. answer runs on the nodes' goroutines, several at once, and must
// not end the test itself.
func MockEndpoint[M, R any](name string, answer func(c *flow.Context, msg M) (R, error)) *Mock[M, R] {
	m := &Mock[M, R]{requests: record[M]{name: name}}
	m.Answer(answer)
	m.endpoint = flow.Single(name, func(c *flow.Context, msg M) (reply R, err error) {
		if answer := *m.answer.Load(); answer != nil {
			if reply, err = answer(c, msg); err != nil {
				return reply, err
			}
		}
		return reply, m.requests.add(c, msg)
	})
	return m
}

// Endpoint returns what to give to node.WithEndpoints.
func (m *Mock[M, R]) Endpoint() flow.Endpoint { return m.endpoint }

// Answer replaces the function, for the attempts that begin from now on.
func (m *Mock[M, R]) Answer(answer func(c *flow.Context, msg M) (R, error)) { m.answer.Store(&answer) }

// Expect waits for the next request that the mock has answered, in the order of the commits.
func (m *Mock[M, R]) Expect(s *Society) M {
	s.t.Helper()
	return m.requests.expect(s)
}

// ExpectNothing waits for d, and fails the test if a request has yet to be expected.
func (m *Mock[M, R]) ExpectNothing(s *Society, d time.Duration) {
	s.t.Helper()
	m.requests.expectNothing(s, d)
}

// Terminator stands in for a terminator with a state S, at which an M arrives. It
// keeps both, from each attempt that commits, until the test expects them.
type Terminator[S, M any] struct {
	endpoint flow.Endpoint
	results  record[result[S, M]]
}

type result[S, M any] struct {
	State   S
	Message M
}

// MockTerminator returns one. For flows that have no state, S is struct{}.
func MockTerminator[S, M any](name string) *Terminator[S, M] {
	t := &Terminator[S, M]{results: record[result[S, M]]{name: name}}
	t.endpoint = flow.Terminator(name, func(c *flow.Context, state *S, msg M) error {
		return t.results.add(c, result[S, M]{*state, msg})
	})
	return t
}

// Endpoint returns what to give to node.WithEndpoints.
func (t *Terminator[S, M]) Endpoint() flow.Endpoint { return t.endpoint }

// Expect waits for the next flow to end here, in the order of the commits.
func (t *Terminator[S, M]) Expect(s *Society) (state S, msg M) {
	s.t.Helper()
	r := t.results.expect(s)
	return r.State, r.Message
}

// ExpectNothing waits for d, and fails the test if a result has yet to be expected.
func (t *Terminator[S, M]) ExpectNothing(s *Society, d time.Duration) {
	s.t.Helper()
	t.results.expectNothing(s, d)
}

// Call begins a flow on a node, and returns its reply. The sender is "test", and the
// trace ids of a society's calls are test-1, test-2 and so on.
func Call[R any](s *Society, from, to string, msg any, options ...flow.Option) R {
	s.t.Helper()
	s.check(from)
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout)
	defer cancel()
	trace := fmt.Sprint("test-", s.calls.Add(1))
	reply, err := flow.Call[R](ctx, s.Node(from).Initiator("test"), trace, to, msg, options...)
	switch {
	case err != nil && ctx.Err() != nil:
		s.t.Fatalf("flow %s from node %s: %s gave no reply to %s in %v%s", trace, from, to, describe(msg), s.Timeout, s.stuckFlows())
	case err != nil:
		s.t.Fatalf("flow %s from node %s, with %s: %v", trace, from, describe(msg), err)
	}
	return reply
}
