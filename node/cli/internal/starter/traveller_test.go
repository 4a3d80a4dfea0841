package main

import (
	"os"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// The nodes run inside the test, on a network in memory and a virtual clock.
func TestTravellerTakesItsTotalAlong(t *testing.T) {
	file, err := os.ReadFile("society.yaml")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, string(file), node.WithKinds(traveller))
		client := s.Probe("a", "client")

		client.Send("traveller", Add{N: 2})
		s.AwaitAgent("traveller", "b")
		client.Send("traveller", Add{N: 3})
		s.AwaitAgent("traveller", "c")

		client.Send("traveller", Get{})
		client.Expect(Report{Node: "c", Moves: 2, Total: 5})
	})
}
