package agent

import "github.com/rove-agents/rove/internal/fault"

// These errors hold under [errors.Is] on every node, wherever they arose.
var (
	// ErrUnknownName means that no agent had the name within the grace period.
	ErrUnknownName error = fault.UnknownName
	// ErrUnknownType means that the sender's or the receiver's node has not
	// listed the message's type.
	ErrUnknownType error = fault.UnknownType
	// ErrUnknownKind means that a node does not have the kind.
	ErrUnknownKind error = fault.UnknownKind
	// ErrUnknownNode means that the society has no such node.
	ErrUnknownNode error = fault.UnknownNode
	// ErrNoSubscriber means that a survey had nobody to ask, or too few.
	ErrNoSubscriber error = fault.NoSubscriber
	// ErrNameTaken means that another agent has the name.
	ErrNameTaken error = fault.NameTaken
	// ErrInvalid means that a name, a parameter or a message is malformed.
	ErrInvalid error = fault.Invalid
	// ErrTooBig means that a message or a state is over the node's limit.
	ErrTooBig error = fault.TooBig
	// ErrFull means that too much already waits for that receiver, or on this
	// node. The message was not sent; it can be tried again later.
	ErrFull error = fault.Full
	// ErrExpired means that the message's deadline passed and it was not handled.
	ErrExpired error = fault.Expired
	// ErrOutcomeUnknown means that the sender had to give up on a message that
	// it had transmitted, or that one life of the receiver left it unhandled and
	// another may have had it. It was handled once, or not at all.
	ErrOutcomeUnknown error = fault.OutcomeUnknown
	// ErrStopped means that the receiver stopped with the message unhandled.
	ErrStopped error = fault.Stopped
	// ErrHandlerFailed means that the receiver's handler returned an error or
	// panicked. The text includes the handler's.
	ErrHandlerFailed error = fault.HandlerFailed
	// ErrTimeout means that no answer came in time. What was asked may still
	// have been done.
	ErrTimeout error = fault.Timeout
	// ErrInterrupted means that background work was cancelled by a move or, in a
	// durable agent, cut short by a crash, a fail-over or a panic.
	ErrInterrupted error = fault.Interrupted
	// ErrUnreachable means that a node that was needed has failed or is cut off.
	ErrUnreachable error = fault.Unreachable
	// ErrRefused means that a node would not do what was asked; the text says why.
	ErrRefused error = fault.Refused
	// ErrClosed means that the node has shut down.
	ErrClosed error = fault.Closed
)
