// Package hosting joins package agent, which agents' authors see, to the node
// that runs their agents, without either exporting the joint. The public types
// are defined on the ones here, and each side converts.
package hosting

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Host is one agent's node. The methods of agent.Context document it.
type Host interface {
	Name() string
	Node() string
	Sender() string
	Caller() (name string, request uint64)
	Encrypted() bool // the present message required that
	Topic() string
	Attribute(key string) string
	Logger() *slog.Logger
	TraceContext() context.Context
	Nodes() []string
	Agents(prefix string) []string
	Locate(name string) (node string, ok bool)

	Send(to string, msg any, o *SendOptions) error
	Request(to string, msg any, o *SendOptions) (uint64, error)
	Multicast(to Audience, msg any, o *SendOptions) (int, error)
	Publish(topic string, msg any, o *SendOptions) error
	Gather(topic string, msg any, want int, o *SendOptions) (uint64, error)
	AddInterest(Interest) error
	DropInterest(sort agentpb.Interest_Sort, name string)
	Announce() (uint64, error)
	Flush() uint64
	Withdraw(to string) []any
	After(d time.Duration, msg any) uint64
	Go(work func(context.Context) (any, error)) uint64
	Cancel(id uint64) bool

	Spawn(name, kind string, o SpawnOptions) (uint64, error)
	StopAgent(name string) (uint64, error)
	Stop()
	MoveTo(node string)
	Watch(name string)
	Unwatch(name string)

	// Flows returns the node as a site of flows, whose port is there or about to be.
	Flows() *flowing.Site
}

// Context underlies agent.Context.
type Context struct{ host Host }

// NewContext returns the context of the agent that h hosts.
func NewContext(h Host) Context { return Context{h} }

// HostOf is the inverse of [NewContext].
func HostOf(c *Context) Host { return c.host }

// SendOptions is what the options of a send come to.
type SendOptions struct {
	Timeout    time.Duration
	HasTimeout bool
	Deadline   time.Time
	Attributes map[string]string
	Shared     bool
	Encrypted  bool

	Request, Answers uint64
	ReplyTo          string
	Receipt          bool
}

// Receivers underlies agent.Audience.
type Receivers struct{ audience Audience }

// NewReceivers wraps an audience.
func NewReceivers(sort AudienceSort, name string) Receivers { return Receivers{Audience{sort, name}} }

// AudienceOf is the inverse of [NewReceivers].
func AudienceOf(r Receivers) Audience { return r.audience }

// Audience is whom a multicast is for.
type Audience struct {
	Sort AudienceSort
	Name string
}

// AudienceSort says what the name of an [Audience] is of.
type AudienceSort uint8

// The sorts.
const (
	Everyone AudienceSort = iota + 1
	OnNode
	OfKind
	InGroup
)

// Interest is a group, a subscription, a queue to listen to, or a topic on offer.
type Interest struct {
	Sort agentpb.Interest_Sort
	Name string
	// Amount is how many messages a subscription keeps, or 0; or the credit for a queue.
	Amount, Priority int
}

// SpawnOptions is what the options of a spawn come to.
type SpawnOptions struct {
	Node     string
	Params   any
	Restart  bool
	Durable  bool
	Requires map[string]string
	Declare  bool
}

// Kind underlies agent.Kind.
type Kind struct{ definition *Definition }

// Definition is all that a node knows of a kind.
type Definition struct {
	Name     string
	Messages []any
	// Type is the struct that New returns a pointer to, or nil.
	Type reflect.Type
	// New returns an agent.Agent or, if Actor is set, an [actor.Actor].
	New   func() any
	Actor bool
	// Relay says that New returns a [Relay] too.
	Relay bool
	// State is nil if the kind cannot be saved, and Immovable then says why.
	State          *codec.State
	Immovable      error
	RestartOnPanic bool
	// Err is why no node can take the kind.
	Err error
}

// NewKind wraps a definition.
func NewKind(d Definition) Kind { return Kind{&d} }

// DefinitionOf is the inverse of [NewKind]. It returns nil for the zero Kind.
func DefinitionOf(k Kind) *Definition { return k.definition }

// MadeBy returns an agent.Kind whose agents come from f, which can give them their node's parts.
func MadeBy[K ~struct{ definition *Definition }](kind K, f func() any) K {
	d := *Kind(kind).definition
	d.New = f
	return K(NewKind(d))
}

// Address is that of every PID that stands for an agent's name.
const Address = "rove"

// PID returns the PID that stands for a name.
func PID(name string) *actor.PID { return actor.NewPID(Address, name) }
