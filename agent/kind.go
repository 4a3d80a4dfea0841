package agent

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
)

// Kind is a type of agent, under the name by which society files know it. A
// fault in its definition is reported when a node is started with it.
type Kind hosting.Kind

// NewKind returns the kind whose agents are values of T.
//
// The messages are samples of the types that it receives or sends. Each arrives
// in the form listed, value or pointer. Basic types and protobuf messages need
// no listing.
//
// The state is T's exported fields, matched by name, so two builds may differ
// in which they have. Any other field must be tagged `rove:"-"`, and is left
// behind by a move, unless T is a [Snapshotter]. For other changes, see [Upgrader].
func NewKind[T any, P interface {
	*T
	Agent
}](name string, messages ...any) Kind {
	d := hosting.Definition{Name: name, Messages: messages, Type: reflect.TypeFor[T](), New: func() any { return new(T) }}
	_, d.Relay = any(P(nil)).(hosting.Relay)
	if d.State, d.Err = codec.NewState(d.Type); d.Err == nil {
		d.Err = setVersion(d.State, d.Type)
	}
	return newKind(d)
}

// NewActorKind returns a kind whose agents are existing protoactor actors.
//
// Such an actor keeps its own context, with Respond, Request, Forward, Watch and
// children. Its Self, its Sender and every [PID] stand for names, and work from
// any node. It gets *actor.Started wherever it begins to run, so after a move
// too, and can spawn its children again there: they do not move.
//
// It can move, and be [Durable], if its type would pass [NewKind]. If not, it
// still runs, and a move is refused with the reason. The producer is called once
// here, to see the type.
func NewActorKind(name string, producer actor.Producer, messages ...any) Kind {
	d := hosting.Definition{Name: name, Messages: messages, Actor: true, New: func() any { return producer() }}
	var t reflect.Type
	if producer != nil {
		t = reflect.TypeOf(producer())
	}
	switch {
	case t == nil:
		d.Err = errors.New("the producer is nil, or returns nil")
	case t.Kind() != reflect.Pointer:
		d.Immovable = fmt.Errorf("a %v has no state that could be saved", t)
	default:
		if d.State, d.Immovable = codec.NewState(t.Elem()); t.Elem().Kind() == reflect.Struct {
			d.Type = t.Elem()
		}
		if d.State != nil {
			d.Err = setVersion(d.State, t.Elem())
		}
	}
	return newKind(d)
}

func newKind(d hosting.Definition) Kind {
	if err := errors.Join(names.CheckNode(d.Name), d.Err); err != nil {
		d.Err = fmt.Errorf("kind %q: %w", d.Name, err)
	}
	return Kind(hosting.NewKind(d))
}

// Name returns the kind's name.
func (k Kind) Name() string {
	if d := hosting.DefinitionOf(hosting.Kind(k)); d != nil {
		return d.Name
	}
	return ""
}

// RestartOnPanic returns a kind whose agents start over after a panic: with
// their first state, no timers or watches, and [Started]. Their mail is kept.
// A [Durable] agent goes back to its last commit instead.
func (k Kind) RestartOnPanic() Kind {
	d := hosting.DefinitionOf(hosting.Kind(k))
	if d == nil {
		return k
	}
	changed := *d
	changed.RestartOnPanic = true
	return Kind(hosting.NewKind(changed))
}

// Named lists a message type under a wire name other than its protobuf name or
// "package.Type", so that it can be renamed in Go, or told from another.
func Named(wireName string, sample any) any { return codec.Named{Name: wireName, Sample: sample} }

// PID returns a protoactor address for the agent with a name, on whichever node
// it is. It works in the actor system of a node. protoactor ties a PID value to
// the first system that uses it, so two nodes in one process each need their own.
func PID(name string) *actor.PID { return hosting.PID(name) }
