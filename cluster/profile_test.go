package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/cluster"
)

func TestANewProfileReachesEveryNode(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		expect(s, time.Second, "a b c", nodes...)
		zoneOfA := func(c *cluster.Cluster) string {
			m, _ := c.Member("a")
			return m.Labels["zone"]
		}
		heard := history(nodes[1], "a")
		s.net.Partition(letters("ab"), letters("c"))
		for _, zone := range []string{"east", "west"} {
			equal(s, "the error", nodes[0].SetProfile(cluster.Profile{Labels: map[string]string{"zone": zone}}), nil)
			time.Sleep(200 * time.Millisecond)
			equal(s, "a's zone at a", zoneOfA(nodes[0]), zone)
			equal(s, "a's zone at b", zoneOfA(nodes[1]), zone)
		}
		equal(s, "history", heard(), "a a a")

		s.net.Heal()
		late := s.start(s.config("d", "c"))
		time.Sleep(5 * time.Second)
		equal(s, "a's zone at c", zoneOfA(nodes[2]), "west")
		equal(s, "a's zone at d", zoneOfA(late), "west")

		mentions(s.T, nodes[0].SetProfile(cluster.Profile{Admin: strings.Repeat("x", cluster.MaxProfile)}), "limit")
		equal(s, "a's zone after that", zoneOfA(nodes[0]), "west")
	})
}
