package flow

import (
	"context"
	"time"
)

// Interceptor sees all the flows of a node. Any of its functions may be nil. They are
// called on many goroutines at once, and the first interceptor is the outermost.
type Interceptor struct {
	// Stage wraps each attempt at a message, inside its transaction. It calls run at
	// most once, and can fail the stage, but not make one succeed that has failed.
	Stage func(c *Context, run func() error) error
	// Sending sees each initiation and each move that sends a message, before it is
	// committed. It may change the properties, or refuse it. In a stage, ctx is its [*Context].
	Sending func(ctx context.Context, m Outgoing) error
	// Ended is told of each attempt, once its outcome is committed.
	Ended func(Attempt)
}

// Outgoing is a message that is about to be sent.
type Outgoing struct {
	TraceID, From string
	// To is a stage's name, or words such as "topic prices" and "agent bank".
	To         string
	Message    any
	Properties map[string]string
}

// Attempt is one run of a stage.
type Attempt struct {
	TraceID, Stage string
	// Number counts from 1.
	Number int
	Took   time.Duration
	// Err is nil if it took effect. Dead says that there will be no other.
	Err  error
	Dead bool
}
