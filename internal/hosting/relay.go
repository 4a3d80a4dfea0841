package hosting

import (
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/codec"
)

// Relay is an agent that passes mail on: a queue, a route, or part of a pipeline.
// It takes its own mail, undecoded, when it has room for it, and can leave it
// unacknowledged until the next hop has handled it. Its Receive still gets the
// platform's messages, its timers and the answers to its requests.
//
// A relay cannot be durable. When its node is killed, its senders still have all
// that it had not acknowledged, and give that to its next incarnation.
type Relay interface {
	// Work does some, and reports whether to be called again at once. Otherwise it
	// is called after any mail, outcome, message to Receive, command, end of a pause
	// or change of its listeners, and at other times too. The agent moves, stops and
	// is edited only between two calls.
	Work(p Post) (again bool)
	// Outcome tells the fate of a letter from [Post.Forward]. Those for one receiver
	// come in order, except for letters that expire or are given up.
	Outcome(p Post, to string, number uint64, err error)
	// Command carries out a request from any node, ahead of the mail. It calls answer
	// once, then or later, on any goroutine.
	Command(p Post, request []byte, answer func([]byte, error))
}

// Post is a relay's node. Like the agent's context, which is NewContext(p), it is
// for the relay's own goroutine.
type Post interface {
	Host

	// Peek returns the oldest letter in the mailbox, or nil; expired ones are failed
	// on the way. It is the relay's to keep, and stays the oldest until Done or Hold.
	Peek() *Letter
	// Done acknowledges that letter or, with an error, returns it to its sender.
	Done(err error)
	// Hold takes it without acknowledging it, or any later one of its sender, until
	// Settle. A sender stops at a window of such letters, 2 MiB by default.
	Hold() Ticket
	// Settle is Done for a letter that is held. A ticket that is spent is ignored.
	Settle(t Ticket, err error)

	// Forward sends a letter on, and returns its number among those to that receiver.
	// Its [Relay.Outcome] follows, also after a move, and a failure leaves no dead
	// letter. After ErrFull the relay is woken when it may be worth trying again.
	Forward(to string, l *Letter) (number uint64, err error)
	// GiveUp ends all that is outstanding to a receiver: with ErrOutcomeUnknown if
	// it may have been handled, and otherwise with ErrUnreachable.
	GiveUp(to string)
	// Paused reports whether so much is outstanding that the relay should take no mail.
	Paused() bool
	// Acknowledge transmits what has been forwarded and settled, as the end of a turn does.
	Acknowledge()
	// Bury makes a letter that was acknowledged a dead letter of this node, from its
	// sender to this relay, and fails the request that it may be.
	Bury(l *Letter, err error)

	// Pack and Unpack convert between a message and a letter's Type and Data.
	Pack(msg any) (Letter, error)
	Unpack(l *Letter) (any, error)
	// Types may be used on any goroutine, as Pack and Unpack may.
	Types() *codec.Registry

	// Listeners returns, sorted, the agents that listen to the relay's name. The
	// slice must not be changed, and is the same one until they change.
	Listeners() []Listener
	// Life returns the incarnation of an agent as this node knows it, or 0, and
	// whether its node is reachable.
	Life(name string) (incarnation uint64, reachable bool)
	Now() time.Time
	// Wake makes Work be called soon. It may be called on any goroutine, at any time.
	Wake()
}

// Letter is a message as plain data, which can be part of a relay's state.
type Letter struct {
	// From is who sent it to the relay, and Caller where a reply goes. With no
	// Caller, that is to the relay that forwards it.
	From, Caller string
	// Request is the caller's, if it waits for a reply.
	Request uint64
	// Answers is the request to which it is the reply. A relay is given such a letter
	// only for a request with [OwnRequest].
	Answers uint64
	// Type is the wire name of what Data encodes.
	Type string
	Data []byte
	// Deadline is in Unix nanoseconds, or 0.
	Deadline   int64
	Encrypted  bool
	Attributes map[string]string
	Topic      string
	// More tells a listener that its queue has other work waiting.
	More bool
	// Dropped is how many publications were dropped before it, if the relay subscribes
	// with KeepLatest. It is not forwarded.
	Dropped int
	// To, if set, is the receiver that [Post.Bury] names in place of the relay.
	To string
	// ID is the same whenever its sender delivers this letter again.
	ID Ticket
}

// OwnRequest is set in the Request of a letter whose reply the relay takes as mail.
const OwnRequest = 1 << 62

// Via is the attribute that lists the routes which a letter has passed, each with a line end.
const Via = "rove.via"

// HasPassed reports whether the letter has come through a route.
func (l *Letter) HasPassed(route string) bool {
	via := l.Attributes[Via]
	return via != "" && strings.Contains("\n"+via, "\n"+route+"\n")
}

// Ticket names a letter by its sender's incarnation and its number in the channel.
type Ticket struct{ Sender, Number uint64 }

// Listener is an agent that takes work from a queue.
type Listener struct {
	Name string
	// Credit is how many letters it takes before it has finished one.
	Credit int
}
