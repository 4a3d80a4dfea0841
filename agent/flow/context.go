package flow

import (
	"bytes"
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/rove-agents/rove/internal/flowing"
)

// Context is how a stage acts. It is for the stage's goroutine, until the stage
// returns. What it sends is sent only if the stage then succeeds, and a send that
// fails fails the stage, whether or not its error is returned.
//
// A stage makes one of the moves Reply, GoTo and NextDirect; or any number of
// Request, Next, Ask and Scatter, each of which runs the next stage once, with the
// state as it was at that call; or none, and the flow ends.
//
// It is also a [context.Context], which ends when the stage's work can no longer
// count: the node has lost the message's lease, or is closing.
type Context flowing.Handle

func (c *Context) run() *flowing.Run { return flowing.RunOf((*flowing.Handle)(c)) }

// Request calls an endpoint, whose reply comes to the next stage. Calls nest up to
// 35 deep, and a flow has up to 200 messages in a line, those of its parents included.
func (c *Context) Request(to string, msg any, options ...Option) error {
	return c.run().Request(to, msg, apply(options))
}

// Reply answers the endpoint's caller. If there is none, that is logged.
func (c *Context) Reply(msg any, options ...Option) error { return c.run().Reply(msg, apply(options)) }

// Next sends a message to the next stage.
func (c *Context) Next(msg any, options ...Option) error { return c.run().Next(msg, apply(options)) }

// NextDirect runs the next stage when this one returns, on this worker and in this
// transaction. If that fails, so does this stage.
func (c *Context) NextDirect(msg any) error { return c.run().NextDirect(msg) }

// GoTo is a tail call: that endpoint replies to this one's caller.
func (c *Context) GoTo(to string, msg any, options ...Option) error {
	return c.run().GoTo(to, msg, apply(options))
}

// Ask is [Context.Request] to an agent. The question is asked after the commit. If
// it fails, or has no reply within timeout, it is asked again, up to six times in
// all, and is then dead in the queue "@ask". A crash may repeat it too; one reply counts.
func (c *Context) Ask(agent string, msg any, timeout time.Duration, options ...Option) error {
	return c.run().Ask(agent, msg, timeout, apply(options))
}

// Initiator returns one whose flows begin if this stage commits. They inherit the
// properties that this stage was given. Their trace id is this flow's, a "|" and
// their own, unless that begins with "!".
func (c *Context) Initiator() *Initiator {
	return new(Initiator(flowing.NewInitiator(c.run().Starter())))
}

// Tx is a transaction of the society's database. Rove ends it. Statements number
// their arguments $1, $2, … on SQLite as on PostgreSQL.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// lent hides Commit and Rollback.
type lent struct{ Tx }

// Tx returns the transaction in which the stage will commit, and begins it at the
// first call. Ask for it after any slow work: on SQLite it holds up all other writers
// until the stage returns, and PostgreSQL ends it if it is idle for a minute.
func (c *Context) Tx() (Tx, error) {
	if err := c.run().Check(); err != nil {
		return nil, err
	}
	tx, err := c.run().Lend()
	if err != nil {
		return nil, err
	}
	return lent{tx}, nil
}

// AfterCommit has f called once the stage has committed, outside its transaction.
// If the node crashes in between, it is not called.
func (c *Context) AfterCommit(f func()) { c.run().Hooks = append(c.run().Hooks, f) }

// Stash returns the flow as bytes, with this stage's message and the present state,
// for [Unstash]. The stage then returns with no move, or the flow goes on twice.
func (c *Context) Stash() ([]byte, error) { return c.run().Stash() }

// Sideload returns a copy of the bytes or the string that came with the message under a name.
func (c *Context) Sideload(name string) (data []byte, ok bool) {
	data, ok = c.run().In.GetSideloads()[name]
	return bytes.Clone(data), ok
}

// Attach adds a sideload to the stage's next move, and to no other.
func (c *Context) Attach(name string, data []byte) { c.run().Attach(name, bytes.Clone(data)) }

// Property returns a property of the flow, or "".
func (c *Context) Property(name string) string { return c.run().Properties()[name] }

// SetProperty is [Property] for all the moves that the stage has yet to make.
func (c *Context) SetProperty(name, value string) { c.run().SetProperty(name, value) }

// TraceID returns the flow's.
func (c *Context) TraceID() string { return c.run().In.GetTrace() }

// Stage returns the stage's name, which is also its queue's.
func (c *Context) Stage() string { return c.run().Stage() }

// From returns the stage, the agent or the initiator that sent the message.
func (c *Context) From() string { return c.run().In.GetFrom() }

// Node returns the name of the node that runs the stage.
func (c *Context) Node() string { return c.run().Site.Node }

// Attempt returns one more than the number of times that the message has failed.
func (c *Context) Attempt() int { return c.run().Attempt }

// Interactive reports whether the flow is.
func (c *Context) Interactive() bool { return c.run().In.GetInteractive() }

// Logger returns the node's logger, with the trace id and the stage bound.
func (c *Context) Logger() *slog.Logger { return c.run().Logger() }

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) { return c.run().Context.Deadline() }

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} { return c.run().Context.Done() }

// Err implements [context.Context].
func (c *Context) Err() error { return c.run().Context.Err() }

// Value implements [context.Context].
func (c *Context) Value(key any) any { return c.run().Context.Value(key) }
