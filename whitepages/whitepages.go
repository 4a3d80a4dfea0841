// Package whitepages is the replicated directory of a society: it says on which
// node each name is. Every node holds all of it, so a look-up is a local read.
//
// Each run of a node publishes a versioned set of its own bindings, hand-offs
// and repeals, and is that set's only writer. Absence from the set is deletion. A
// replica's copy of a set only ever moves from one version that the writer had
// to a later one. Fresh changes are pushed; a replica that finds itself behind
// pulls what it lacks from any peer, and applies all of it in one step.
//
// A [Directory] is a state machine behind a lock. It starts no goroutine, never
// waits, and takes time and randomness only from its [Config], so a seeded
// simulation replays it exactly. Callbacks and [Network.Send] run with no lock
// held, on the goroutine of the call or timer that caused them: they may call
// the directory, and they may run concurrently with each other.
package whitepages

import (
	"cmp"
	"errors"
	"log/slog"
	"math/rand/v2"

	"github.com/rove-agents/rove/internal/clock"
)

// MaxSpec is the longest [Binding.Spec] with its Interests, in bytes. A longer
// one could not be sent, so its binding is published without them and an error is logged.
const MaxSpec = 512 << 10

// Binding says where a name is.
type Binding struct {
	Name, Node string
	// Run is that of Node. A later run of a node has a higher number.
	Run  uint64
	Kind string
	// Spec and Interests are opaque to the directory. Equal ones are stored once.
	Spec, Interests string
	// Incarnation is zero while the name is only reserved.
	Incarnation      uint64
	Epoch, Failovers uint64
	// Lineage, unless zero, is the same in all the bindings that descend from one spawn.
	Lineage uint32
}

// Outranks reports whether b wins over its rival o: by fail-overs, then epoch,
// then run, then node name, the greater winning each time.
func (b Binding) Outranks(o Binding) bool { return b.compare(o) > 0 }

func (b Binding) compare(o Binding) int {
	return cmp.Or(
		cmp.Compare(b.Failovers, o.Failovers),
		cmp.Compare(b.Epoch, o.Epoch),
		cmp.Compare(b.Run, o.Run),
		cmp.Compare(b.Node, o.Node),
	)
}

// Entry is the winning binding of a name, as one replica sees it.
type Entry struct {
	Binding
	// Reachable says that this run of Node is alive.
	Reachable bool
	// Move is non-zero if the binding is known only through that move's hand-off.
	Move uint64
}

// MemberState is what membership says about one run of a node.
type MemberState int

// The states of a member.
const (
	MemberAlive MemberState = iota
	MemberFailed
	MemberLeft
)

// Network carries messages to [Directory.Receive] on other nodes.
type Network interface {
	// Send never blocks. It may lose, delay, duplicate and reorder messages,
	// which are at most 1 MiB long. It may keep msg but must not change it.
	Send(node string, msg []byte)
}

// Clock has the methods Now() time.Time and AfterFunc(time.Duration, func()) [Timer].
// AfterFunc never runs the function inside the call.
type Clock = clock.Clock

// Timer has the method Stop() bool, which reports whether it prevented the call.
type Timer = clock.Timer

// Config says whose replica a [Directory] is, and what it runs on.
type Config struct {
	Node    string
	Run     uint64
	Network Network
	// Clock defaults to the system's.
	Clock Clock
	// Rand must have no other user. The default is seeded from Node and Run.
	Rand *rand.Rand
	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// Errors, to be tested with [errors.Is].
var (
	// ErrTaken refuses a claim. The error is a [*TakenError].
	ErrTaken = errors.New("the name is taken")
	// ErrTimeout says that a node which counts as alive did not answer.
	ErrTimeout = errors.New("no answer in time")
	// ErrNotAlive says that the node asked for has failed, left or never joined.
	ErrNotAlive = errors.New("the node is not alive")
	// ErrForgotten refuses a claim by a run that the society has forgotten.
	ErrForgotten = errors.New("this node was forgotten")
	// ErrClosed ends whatever was waiting at, or is asked after, [Directory.Close].
	ErrClosed = errors.New("the white pages are closed")
	// ErrFormat refuses a message in a format that this build does not read.
	ErrFormat = errors.New("unknown white-pages format")
	// ErrMalformed refuses a message that no replica would have sent.
	ErrMalformed = errors.New("malformed white-pages message")
)

// TakenError says which node has bound, reserved or claimed a name.
type TakenError struct{ Name, Node string }

func (e *TakenError) Error() string {
	return "name \"" + e.Name + "\" is taken on node " + e.Node
}

// Unwrap returns [ErrTaken].
func (e *TakenError) Unwrap() error { return ErrTaken }
