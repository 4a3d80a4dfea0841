package agent_test

import (
	"fmt"
	"math"

	"github.com/rove-agents/rove/agent"
)

// OldPurse is Purse in an earlier build.
type OldPurse struct {
	Owner   string
	Balance float64 // in euros
}

func (*OldPurse) Receive(*agent.Context, any) error { return nil }

type Purse struct {
	Owner   string
	Balance int64 // in cents; at version 0, a float64 in euros
}

func (*Purse) StateVersion() int { return 1 }

func (p *Purse) Upgrade(from int, old agent.OldState) error {
	if from < 1 {
		var was struct{ Balance float64 }
		if err := old.Decode(&was); err != nil {
			return err
		}
		p.Balance = int64(math.Round(was.Balance * 100))
	}
	return nil
}

func (*Purse) Receive(*agent.Context, any) error { return nil }

func ExampleUpgrader() {
	earlier := start(agent.NewKind[OldPurse]("purse"))
	defer earlier.Close()
	later := start(agent.NewKind[Purse]("purse"), earlier)
	defer later.Close()

	check(earlier.Spawn(background, "p", "purse", agent.Params(OldPurse{"Ada", 12.5})))
	check(earlier.Move(background, "p", "b"))
	state, err := later.Inspect(background, "p")
	fmt.Println(string(state), err)
	// Output: {"Owner":"Ada","Balance":1250} <nil>
}
