package acceptance

import (
	"sync"
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

// holder is an agent with one field of any type.
type holder[T any] struct{ Field T }

func (*holder[T]) Receive(*agent.Context, any) error { return nil }

type secretive struct {
	holder[int]
	hidden int
}

func TestRegistrationNamesTheFault(t *testing.T) {
	t.Parallel()
	kinds := node.WithKinds
	type inner struct{ hidden int }
	for name, c := range map[string]struct {
		option node.Option
		parts  []string
	}{
		"unexported state": {kinds(agent.NewKind[secretive]("k")), []string{`kind "k"`, "field hidden", `rove:"-"`, "Snapshot"}},
		"nested state":     {kinds(agent.NewKind[holder[[]inner]]("k")), []string{"field Field.hidden"}},
		"channel":          {kinds(agent.NewKind[holder[chan int]]("k")), []string{"field Field holds a chan int"}},
		"interface":        {kinds(agent.NewKind[holder[any]]("k")), []string{"field Field holds"}},
		"mutex":            {kinds(agent.NewKind[holder[*sync.Mutex]]("k")), []string{"field Field."}},
		"no name":          {kinds(agent.NewKind[probe]("")), []string{"the name is empty"}},
		"zero kind":        {kinds(agent.Kind{}.RestartOnPanic()), []string{"agent.NewKind"}},
		"two kinds":        {kinds(probeKind, probeKind), []string{`two kinds are named "probe"`}},
		"no producer":      {kinds(agent.NewActorKind("k", nil)), []string{"producer"}},
		"no actor":         {kinds(agent.NewActorKind("k", func() actor.Actor { return nil })), []string{"producer"}},
		"nil message":      {node.WithMessages(nil), []string{"nil"}},
		"message field":    {node.WithMessages(secretive{hidden: 1}, inner{hidden: 1}), []string{"acceptance.secretive: field hidden", "acceptance.inner"}},
		"both forms":       {kinds(probeKind, agent.NewKind[probe]("k", &echo{})), []string{"acceptance.echo", "both as a value and as a pointer"}},
		"one wire name":    {node.WithMessages(agent.Named("N", echo{}), agent.Named("N", add{})), []string{"acceptance.echo", "acceptance.add", `"N"`}},
		"two wire names":   {node.WithMessages(agent.Named("N", echo{}), echo{}), []string{"acceptance.echo", "two names"}},
	} {
		t.Run(name, func(t *testing.T) {
			n, err := node.Start(t.Context(), node.WithName("a"), c.option)
			if err == nil {
				n.Close()
			}
			fails(t, err, nil, c.parts...)
		})
	}
}

func TestLaterKindOfOneNameWins(t *testing.T) {
	w := newWorld(t, "a", node.WithKinds(agent.NewKind[diary]("probe", echo{})))
	w.spawnKind("x", "probe", "a")
	ask[string](w, "x", echo{"1"})
	equal(t, ask[string](w, "x", echo{"2"}), "12")
}
