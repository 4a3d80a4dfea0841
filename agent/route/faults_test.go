package route_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

var seeds = flag.Int("seeds", 2, "how many seeds TestFaults tries")

const badEvery = 13

// source sends numbered jobs under five keys, until it is told to stop.
type source struct {
	Sent     int
	Stopped  bool
	Returned map[int]string
}

func (s *source) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		s.Returned = map[int]string{}
		ctx.After(0, 0)
	case int:
		for i := 0; i < 3 && !s.Stopped; i++ {
			job := Job{Key: ctx.Name() + "/" + strconv.Itoa(s.Sent%5), N: s.Sent, Bad: s.Sent%badEvery == 0}
			if err := ctx.Send("r", job); err != nil {
				return err
			}
			if s.Sent++; i == 0 {
				ctx.After(40*time.Millisecond, 0)
			}
		}
	case agent.Undeliverable:
		if n := m.Message.(Job).N; errors.Is(m.Err, agent.ErrHandlerFailed) {
			s.Returned[n] += "failed"
		} else {
			s.Returned[n] += m.Err.Error()
		}
	case string:
		s.Stopped = true
		return ctx.Reply(*s)
	}
	return nil
}

// With an odd seed the route's node is killed too, after which jobs may repeat.
func TestFaults(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			inLab(t, func(l *lab) {
				kills := seed%2 == 1
				l.storm(rand.New(rand.NewPCG(uint64(seed), 0)), kills)
				l.Await(func() error { return l.judge(kills) })
				l.Await(func() error {
					if s := l.status(); s.Outstanding > 0 {
						return fmt.Errorf("the status is %+v", s)
					}
					return nil
				})
			}, node.WithKinds(agent.NewKind[source]("source", source{})))
		})
	}
}

func (l *lab) storm(random *rand.Rand, kills bool) {
	nodes, sinks := []string{"a", "b", "c"}, []string{"x", "y", "z"}
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	l.Add("d")
	l.sinks("c", 0, "x", "y")
	l.sinks("a", 5*time.Millisecond, "z")
	l.set("r", route.Settings{Policy: route.ByKey, Field: "Key", Targets: sinks})
	for _, pair := range []string{"ab", "ac", "bc", "ad", "bd", "cd"} {
		l.SetLink(pair[:1], pair[1:], nodetest.Link{Delay: time.Duration(1+random.IntN(20)) * time.Millisecond})
	}
	l.Spawn("a", "s1", "source")
	l.Spawn("b", "s2", "source")
	for step := range 24 {
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		switch choice := random.IntN(12); {
		case kills && step%8 == 7:
			l.Move("r", "d")
			time.Sleep(time.Duration(100+random.IntN(100)) * time.Millisecond)
			l.Restart("d")
			l.AwaitAgent("r", "d")
		case choice < 3:
			l.Move("r", pick(nodes...))
		case choice < 6:
			l.Move(pick("s1", "s2", "x", "y", "z"), pick(nodes...))
		case choice < 8:
			l.Cut("b", pick("a", "c"))
		case choice < 9:
			l.Partition(pick(nodes...))
			time.Sleep(300 * time.Millisecond)
			l.Heal()
		case choice < 10:
			l.must(l.Node("a").Restart(l.t.Context(), "r"))
		default:
			from := random.IntN(3)
			l.set("r", route.Settings{Policy: route.ByKey, Field: "Key", Targets: sinks[from : from+1+random.IntN(3-from)]})
		}
	}
}

// judge wants each good job handled, and each bad one returned once.
func (l *lab) judge(repeats bool) error {
	sent := map[string]source{}
	for _, name := range []string{"s1", "s2"} {
		sent[name] = nodetest.Ask[source](l.Society, "a", name, "stop")
	}
	last, handled := map[string]int{}, map[string]bool{}
	for _, e := range l.handled() {
		if e.N <= last[e.Key] && !repeats {
			l.t.Fatalf("%s handled job %d of %s after job %d", e.sink, e.N, e.Key, last[e.Key])
		}
		last[e.Key], handled[fmt.Sprint(e.Key[:2], e.N)] = e.N, true
	}
	for name, s := range sent {
		for n := range s.Sent {
			fate, done := s.Returned[n], handled[fmt.Sprint(name, n)]
			if bad := n%badEvery == 0; bad && fate != "failed" || !bad && (fate != "" || !done) {
				return fmt.Errorf("job %d of %d from %s: handled %v, returned %q", n, s.Sent, name, done, fate)
			}
		}
	}
	return nil
}
