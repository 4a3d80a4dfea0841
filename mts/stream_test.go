package mts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func TestARequiredStreamComesAndGoesNodeByNode(t *testing.T) {
	simulate(t, threeNodes+"\nsecret: a-secret-that-is-long-enough", func(t *testing.T, s *nodetest.Society) {
		s.Spawn("c", "list", "listener")
		sent := 0
		after := func(d time.Duration, want ...string) {
			t.Helper()
			time.Sleep(d)
			began := time.Now()
			check(t, s.Node("a").Deliver(t.Context(), "list", sent))
			sent++
			for _, way := range s.Node("a").Ways() {
				if way.Node == "c" && way.Link == "tls" && (!slices.Equal(way.Streams, want) || time.Since(began) > time.Second) {
					t.Fatalf("after %v the way is %+v, want streams %v", time.Since(began), way, want)
				}
			}
		}
		s.Set(society.TypeAspect, "protection", "", "a")
		after(time.Second)
		s.Set(society.TypeAspect, "protection", "", "c")
		after(time.Minute, "protection")
		s.Await(func() error { // b still lacks it
			if ways := fmt.Sprint(s.Node("a").Ways()); !strings.Contains(ways, "requires") {
				return fmt.Errorf("the ways are %s", ways)
			}
			return nil
		})
		s.Unset(society.TypeAspect, "protection", "a")
		after(time.Second, "protection")
		s.Unset(society.TypeAspect, "protection", "c")
		after(time.Minute)
		awaitHeard(s, "list", upTo(sent)...)
	})
}
