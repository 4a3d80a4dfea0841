// Package agent is what the author of an agent sees.
//
// An agent is a named struct that handles one message at a time. Its exported
// fields are its state, and follow it when it moves to another node. A [Kind]
// tells a node how to make one; its [Context] is how it acts.
//
// A message is a protobuf message, a plain Go struct or a basic type. It is a
// value: changing it after it was sent changes nothing. Between one life of a
// sender and one of a receiver, messages are handled exactly once and in the
// order sent. One that will not be handled comes back as [Undeliverable].
//
// This file has the vocabulary: the interfaces that an agent may implement, and
// the messages that the platform sends it.
package agent

// Agent handles messages, one at a time. It may block without holding up other
// agents, but it cannot move or stop until it returns.
//
// An error or a panic fails that one message, which returns to its sender. What
// the handler had changed and sent stands, except that after a panic a [Durable]
// agent goes back to its last commit.
type Agent interface {
	Receive(ctx *Context, msg any) error
}

// Snapshotter is an agent that writes and reads its state itself, in place of
// its exported fields. Restore is called on a new value that has been given its
// parameters. An error from either leaves a moving agent running where it was.
// A [Durable] agent's Snapshot is called at every commit.
type Snapshotter interface {
	Snapshot() ([]byte, error)
	Restore(state []byte) error
}

// Upgrader is an agent whose state has changed in meaning or in type. Adding and
// removing fields needs no Upgrader.
//
// A state is saved with its version, which is 0 for a kind that is no Upgrader.
// A build refuses a state of a later version than its own.
type Upgrader interface {
	// StateVersion returns a constant.
	StateVersion() int
	// Upgrade is called once, with a state of any earlier version, on a new value
	// that has been given its parameters and the saved fields that still fit. For
	// a [Snapshotter] it takes the place of Restore. An error or a panic refuses
	// a move, and halts a [Durable] agent with its stored state untouched.
	Upgrade(from int, old OldState) error
}

// Releaser is an agent that holds something of its node's, such as a file.
// Release is called once when the node is done with the value: the agent has
// stopped, moved away, been put away or restarted, or its move here was called off.
type Releaser interface {
	Release()
}

// ID names a timer, a request or other work of one agent. It is never 0, and
// stays valid when the agent moves, so it can be part of the state.
type ID uint64

// Caller is someone who waits for a reply. It can be part of an agent's state.
type Caller struct {
	Name    string
	Request ID
	// Encrypted says that the message was sent so, and that the reply will be.
	Encrypted bool
}

// Started is the first message of an agent's life. It does not follow a move,
// nor come again when a [Durable] agent resumes.
type Started struct{}

// Moved is the first message at an agent's new node.
type Moved struct{ From, To string }

// MoveFailed says that a move asked for by [Context.MoveTo] did not happen. The
// agent is where it was, and has lost nothing.
type MoveFailed struct {
	To  string
	Err error
}

// Restarted is the first message after a restart in place from a snapshot.
type Restarted struct{}

// Stopping is the last message of an agent that is being stopped, or whose node
// is shutting down. What it sends now is still delivered. A [Durable] agent
// outlives its node, and so gets none at a shutdown.
type Stopping struct{}

// Undeliverable returns a message that was not handled, or whose handler failed.
// Only with [ErrOutcomeUnknown] may it have been handled after all.
type Undeliverable struct {
	To      string
	Message any
	Err     error
}

// Response ends whatever returned its ID, other than a timer: exactly one
// arrives, unless the ID is cancelled first. For a request, Message is the reply
// and [Context.Sender] is who replied; for background work, it is the result.
type Response struct {
	ID      ID
	Message any
	Err     error
}

// Terminated says that a watched agent has ended: it stopped, or lost its state
// in a crash, or never existed. The watch is over. Messages that the agent sent
// before it ended may still arrive.
type Terminated struct{ Name string }

// Unreachable says that the node of a watched agent has failed or is cut off.
// The watch goes on, and [Reachable] or [Terminated] follows.
type Unreachable struct{ Name, Node string }

// Reachable says that a watched agent is back in reach, with its state.
type Reachable struct{ Name, Node string }
