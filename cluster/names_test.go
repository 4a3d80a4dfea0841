package cluster_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/cluster"
)

// laterRun is another run of a node's data folder, on any host.
func (s society) laterRun(name string, run uint64, host string, seeds ...string) cluster.Config {
	cfg := s.config(host, seeds...)
	cfg.Name, cfg.Run, cfg.Identity = name, run, s.config(name).Identity
	return cfg
}

// namesake is a node with a data folder of its own.
func (s society) namesake(name, host string, seeds ...string) cluster.Config {
	cfg := s.config(host, seeds...)
	cfg.Name = name
	return cfg
}

func (s society) expectEviction(c *cluster.Cluster, limit time.Duration, want error) {
	s.Helper()
	select {
	case err := <-c.Evicted():
		if !errors.Is(err, want) {
			s.Errorf("evicted with %q, want %q", err, want)
		}
	case <-time.After(limit):
		s.Errorf("not evicted after %v", limit)
	}
}

func (s society) expectCAt(host string, nodes ...*cluster.Cluster) {
	s.Helper()
	for _, c := range nodes {
		m, _ := c.Member("c")
		equal(s, "the address that "+c.Self().Name+" has for c", m.Gossip, addr(host))
	}
}

func TestARestartTakesTheNameAtOnce(t *testing.T) {
	for _, host := range []string{"c", "x"} {
		inSociety(t, func(s society) {
			nodes := s.startAll("abc")
			heard := history(nodes[1], "c")
			s.net.Kill("c")
			began := time.Now()
			nodes[2] = s.start(s.laterRun("c", 2, host, "a"))
			equal(s, "time to start", time.Since(began), 0)
			expect(s, 0, "a b c2", nodes...)
			s.expectCAt(host, nodes...)
			time.Sleep(time.Minute)
			equal(s, "history", heard(), "c c2")
		})
	}
}

func TestAFirstNodeWithoutSeedsIsFoundAfterARestart(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		heard := history(nodes[1], "a")
		s.net.Kill("a")
		nodes[0] = s.start(s.laterRun("a", 2, "a"))
		expect(s, 2500*time.Millisecond, "a2 b c", nodes...)
		s.leave(nodes[0])
		time.Sleep(time.Hour)
		nodes[0] = s.start(s.laterRun("a", 3, "a"))
		expect(s, 4*time.Second, "a3 b c", nodes...)
		equal(s, "history", heard(), "a a2 a2:left a3")
	})
}

func TestAnEarlierRunIsEvictedAndRefused(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		heard := history(nodes[1], "c")
		s.start(s.laterRun("c", 2, "x", "a"))
		s.expectEviction(nodes[2], time.Second, cluster.ErrSuperseded)
		s.leave(nodes[2])
		err := refusal(s.T, s.laterRun("c", 1, "y", "a"))
		mentions(s.T, err, "newer run", "run 2 at "+addr("x"))
		time.Sleep(time.Minute)
		equal(s, "history", heard(), "c c2")
	})
}

func TestANameInUseIsRefused(t *testing.T) {
	for name, newcomer := range map[string]func(s society) cluster.Config{
		"through the incumbent": func(s society) cluster.Config { return s.namesake("c", "x", "c") },
		"through another node":  func(s society) cluster.Config { return s.namesake("c", "x", "a") },
		"a copied data folder":  func(s society) cluster.Config { return s.laterRun("c", 1, "x", "a", "b") },
	} {
		t.Run(name, func(t *testing.T) {
			inSociety(t, func(s society) {
				nodes := s.startAll("abc")
				heard := history(nodes[0], "c")
				err := refusal(s.T, newcomer(s))
				equal(s, "ErrNameInUse", errors.Is(err, cluster.ErrNameInUse), true)
				mentions(s.T, err, `"c"`, addr("c"))
				time.Sleep(time.Minute)
				equal(s, "history", heard(), "c")
				equal(s, "evictions", len(nodes[2].Evicted()), 0)
				s.expectCAt("c", nodes...)
			})
		})
	}
}

func TestAnIncumbentThatOnlyTheNewcomerCannotReachKeepsItsName(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		s.net.Partition(letters("c"), letters("x"))
		mentions(s.T, refusal(s.T, s.namesake("c", "x", "a")), "in use", "not been found failed")
		s.expectCAt("c", nodes...)
	})
}

func TestADeadIncumbentLosesItsName(t *testing.T) {
	for _, host := range []string{"c", "x"} {
		inSociety(t, func(s society) {
			nodes := s.startAll("abc")
			s.net.Kill("c")
			cfg := s.namesake("c", host, "a")
			cfg.Identity = 42
			nodes[2] = s.start(cfg)
			time.Sleep(time.Second)
			expect(s, 0, "a b c", nodes...)
			m, _ := nodes[1].Member("c")
			equal(s, "Identity", m.Identity, 42)
		})
	}
}

func TestTheLaterOfTwoNamesakesIsEvictedWhenAPartitionHeals(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		s.net.Partition(letters("abx"), letters("c"))
		time.Sleep(2 * time.Minute)
		usurper := s.start(s.namesake("c", "x", "a"))
		s.expectCAt("x", nodes[:2]...)
		s.net.Heal()
		s.expectEviction(usurper, 5*time.Second, cluster.ErrNameInUse)
		time.Sleep(time.Minute)
		expect(s, 0, "a b c", nodes...)
		s.expectCAt("c", nodes...)
		equal(s, "evictions of the first", len(nodes[2].Evicted()), 0)
	})
}

func TestOfTwoNamesakesThatStartTogetherOneStays(t *testing.T) {
	for range 20 {
		inSociety(t, func(s society) {
			a := s.startAll("ab")[0]
			stayed := make(chan string, 2)
			for host, seed := range map[string]string{"x": "a", "y": "b"} {
				go func() {
					c, err := cluster.Start(s.Context(), s.namesake("c", host, seed))
					if err != nil {
						return
					}
					defer func() { _ = c.Close() }()
					select {
					case err := <-c.Evicted():
						s.Log(host, "gave way:", err)
					case <-time.After(30 * time.Second):
						stayed <- host
						<-s.Context().Done()
					}
				}()
			}
			time.Sleep(time.Minute)
			if len(stayed) != 1 {
				s.Fatalf("%d nodes stayed", len(stayed))
			}
			s.expectCAt(<-stayed, a)
		})
	}
}

func TestTheLongestNamesInAnyScriptSurviveGossip(t *testing.T) {
	inSociety(t, func(s society) {
		name := "Z/#" + strings.Repeat("ü", 30) + "."
		first, second := s.config("a"), s.namesake(name, "b", "a")
		first.Society, second.Society = name, ""
		a, b := s.start(first), s.start(second)
		heard := history(a, name)
		time.Sleep(time.Minute)
		s.leave(b)
		equal(s, "history", heard(), name+" "+name+":left")
	})
}
