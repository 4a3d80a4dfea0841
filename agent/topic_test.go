package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

type (
	notes struct{}
	// burst has a reader publish the numbers up to N, Step of them to a message.
	burst struct{ From, N, Step int }
	poll  struct{ Want int }
	// Log is what a reader has had.
	Log struct {
		Numbers  []int
		Dropped  int
		Results  []string
		Returned int
	}
)

// reader takes Pace for each number, fails on a negative one, and answers a text after Delay.
type reader struct {
	Patterns    []string
	Keep        int
	Pace, Delay time.Duration
	Silent      bool
	Echoes      int // further replies
	Log         Log
}

const numbers agent.Topic[int] = "n.a"

func (r *reader) Receive(ctx *agent.Context, msg any) (err error) {
	switch m := msg.(type) {
	case agent.Started:
		for _, pattern := range r.Patterns {
			if r.Keep > 0 {
				err = ctx.Subscribe(pattern, agent.KeepLatest(r.Keep))
			} else {
				err = ctx.Subscribe(pattern)
			}
		}
	case int:
		if time.Sleep(r.Pace); m < 0 && r.Silent {
			return errors.New("negative")
		}
		r.Log.Numbers = append(r.Log.Numbers, m)
	case string:
		for range r.Echoes {
			_ = ctx.Reply("again")
		}
		if time.Sleep(r.Delay); !r.Silent {
			return ctx.Reply(ctx.Name() + " on " + ctx.Topic())
		}
	case burst:
		for end := min(m.N, m.From+m.Step); m.From < end && err == nil; m.From++ {
			err = numbers.Publish(ctx, m.From)
		}
		if m.From < m.N {
			err = errors.Join(err, ctx.Send(ctx.Name(), m))
		}
	case poll:
		if m.Want < 0 {
			_, err = ctx.PublishConfirmed(string(numbers), -1, time.Minute)
		} else {
			_, err = ctx.Survey(string(numbers), "?", m.Want, time.Minute)
		}
	case agent.Response:
		g, _ := m.Message.(agent.Gathered)
		r.Log.Results = append(r.Log.Results, fmt.Sprint(g.Answers, len(g.Failed), g.Silent, m.Err != nil))
	case agent.Dropped:
		r.Log.Dropped += m.Count
	case agent.Undeliverable:
		r.Log.Returned++
	case notes:
		return ctx.Reply(r.Log)
	}
	return err
}

func broker(t *testing.T, readers string, test func(*testing.T, *nodetest.Society)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, "society: s\nlimits: {channel: 1MiB, node: 2MiB, message: 512KiB}\nnodes:\n- {name: a, agents: [{name: source, kind: reader}]}\n"+
			"- {name: b, agents: ["+readers+"]}\n- {name: c}", node.WithKinds(agent.NewKind[reader]("reader", notes{}, burst{}, poll{}, Log{})))
		time.Sleep(time.Second)
		test(t, s)
	})
}

func tell(t *testing.T, s *nodetest.Society, to string, msg any) {
	t.Helper()
	if err := s.Node("a").Deliver(t.Context(), to, msg); err != nil {
		t.Fatal(err)
	}
}

func logOf(s *nodetest.Society, name string) Log { return nodetest.Ask[Log](s, "c", name, notes{}) }

func counting(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

func TestEachSubscriberGetsEachPublicationOnceThroughADrain(t *testing.T) {
	broker(t, `{name: twice, kind: reader, params: {Patterns: [n.*, "*.a", ">"], Pace: 100us}}, {name: other, kind: reader, params: {Patterns: [n, n.a.>, m.*]}},
		{name: durable, kind: reader, durable: true, params: {Patterns: [n.a]}}`, func(t *testing.T, s *nodetest.Society) {
		const n = 5000
		tell(t, s, "source", burst{N: n, Step: 10})
		s.Move("source", "b")
		s.Drain("b")
		time.Sleep(10 * time.Second)
		for name, want := range map[string][]int{"twice": counting(n), "durable": counting(n), "other": nil} {
			if got := logOf(s, name).Numbers; !slices.Equal(got, want) {
				t.Errorf("%s had %d numbers, want %d in order", name, len(got), len(want))
			}
		}
	})
}

func TestASlowSubscriberSlowsThePublisher(t *testing.T) {
	broker(t, `{name: slow, kind: reader, params: {Patterns: [n.a], Pace: 1ms}}`, func(t *testing.T, s *nodetest.Society) {
		const n = 20_000 // more than the channel takes
		tell(t, s, "source", burst{N: n, Step: 10})
		time.Sleep(5 * time.Second)
		if topics, err := s.Node("c").Topics(t.Context()); err != nil || len(topics) != 1 || topics[0].Published > 6000 ||
			topics[0].Rate < 800 || topics[0].Rate > 1200 || !slices.Equal(topics[0].Subscribers, []string{"slow"}) {
			t.Errorf("topics: %+v, %v", topics, err)
		}
		time.Sleep(20 * time.Second)
		if got := logOf(s, "slow").Numbers; !slices.Equal(got, counting(n)) {
			t.Errorf("it had %d numbers", len(got))
		}
	})
}

func TestASubscriberThatKeepsTheLatestDropsWithACount(t *testing.T) {
	broker(t, `{name: slow, kind: reader, params: {Patterns: [n.a], Pace: 100ms, Keep: 10}}, {name: quick, kind: reader, params: {Patterns: [n.a]}}`,
		func(t *testing.T, s *nodetest.Society) {
			const n = 20_000
			tell(t, s, "source", burst{N: n, Step: 10})
			time.Sleep(200 * time.Millisecond)
			if got := len(logOf(s, "quick").Numbers); got != n {
				t.Errorf("the other subscriber has had only %d", got)
			}
			s.Move("source", "c")
			time.Sleep(5 * time.Second)
			got := logOf(s, "slow")
			if had := got.Numbers; len(had) > 20 || len(had)+got.Dropped != n || !slices.IsSorted(had) || !slices.Equal(had[len(had)-5:], counting(n)[n-5:]) {
				t.Errorf("it had %v, and missed %d", had, got.Dropped)
			}
			topics, _ := s.Node("c").Topics(t.Context())
			if status, _ := s.Node("a").Status(t.Context()); status.Transport.Outbound > 1000 || topics[0].Dropped != uint64(got.Dropped) {
				t.Errorf("a counts %d bytes, and %+v", status.Transport.Outbound, topics)
			}
		})
}

func TestDeadSubscribersDoNotBlockTheOthersForGood(t *testing.T) {
	broker(t, `{name: dead, count: 4, kind: reader, params: {Patterns: [n.a]}}`, func(t *testing.T, s *nodetest.Society) {
		const n = 10_000
		s.Spawn("c", "alive", "reader", agent.Params(map[string]any{"Patterns": []string{"n.a"}}))
		time.Sleep(time.Second)
		s.Kill("b")
		tell(t, s, "source", burst{N: n, Step: 10})
		time.Sleep(time.Minute)
		if got := logOf(s, "alive").Numbers; !slices.Equal(got, counting(n)) {
			t.Errorf("the live subscriber had %d numbers", len(got))
		}
		if returned := logOf(s, "source").Returned; returned < 4*n-(2<<20)/128 { // the others fit in the node
			t.Errorf("%d copies came back", returned)
		}
	})
}

func TestASlowSubscriberBesideStuckOnesStillSlowsThePublisher(t *testing.T) {
	broker(t, `{name: stuck, count: 2, kind: reader, params: {Patterns: [n.a], Pace: 30s}}, {name: slow, kind: reader, params: {Patterns: [n.a], Pace: 1ms}}`,
		func(t *testing.T, s *nodetest.Society) {
			const n = 15_000 // more than a channel or the node takes
			tell(t, s, "source", burst{N: n, Step: 10})
			time.Sleep(time.Minute)
			if got := logOf(s, "slow").Numbers; !slices.Equal(got, counting(n)) {
				t.Errorf("the slow subscriber had %d numbers", len(got))
			}
			if logOf(s, "source").Returned == 0 {
				t.Error("no copy came back")
			}
			s.Kill("b")
			time.Sleep(30 * time.Second) // for the handlers to return
		})
}

const respondents = `{name: x, kind: reader, params: {Patterns: [n.a], Delay: 1s, Pace: 1s}}, {name: y, kind: reader, params: {Patterns: [n.*], Delay: 3s}},
	{name: z, kind: reader, params: {Patterns: [n.a], Silent: true}}`

func TestASurveyGathersTheFirstSomeOrAll(t *testing.T) {
	broker(t, respondents, func(t *testing.T, s *nodetest.Society) {
		for _, c := range []struct {
			topic         string
			want, answers int
			took          time.Duration
			err           error
		}{
			{"n.a", 1, 1, time.Second, nil}, {"n.a", 2, 2, 3 * time.Second, nil}, {"n.a", agent.All, 2, 5 * time.Second, nil},
			{"n.a", 3, 2, 5 * time.Second, agent.ErrTimeout}, {"n.b", agent.All, 1, 3 * time.Second, nil}, {"n.b", 2, 1, 3 * time.Second, agent.ErrNoSubscriber},
			{"m", 1, 0, 0, agent.ErrNoSubscriber}, {"n.*", 1, 0, 0, agent.ErrInvalid},
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			began := time.Now()
			got, err := s.Node("a").Survey(ctx, c.topic, "?", c.want)
			if took := time.Since(began).Round(time.Second); !errors.Is(err, c.err) || len(got.Answers) != c.answers || took != c.took {
				t.Errorf("%+v: after %v, %+v, %v", c, took, got, err)
			}
			cancel()
			time.Sleep(5 * time.Second)
		}
		if dead := s.Node("b").DeadLetters(); len(dead) > 0 {
			t.Errorf("late answers became dead letters: %v", dead)
		}
	})
}

func TestAConfirmedPublicationNamesThoseThatFailed(t *testing.T) {
	broker(t, respondents, func(t *testing.T, s *nodetest.Society) {
		a, began := s.Node("a"), time.Now()
		if got, err := a.PublishConfirmed(t.Context(), "n.a", 1); err != nil || got.Subscribers != 3 || time.Since(began) < time.Second {
			t.Errorf("after %v: %+v, %v", time.Since(began), got, err)
		}
		if got, err := a.PublishConfirmed(t.Context(), "n.a", -1); !errors.Is(err, agent.ErrHandlerFailed) || len(got.Failed) != 1 || got.Failed[0].Agent != "z" {
			t.Errorf("%+v, %v", got, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		if got, err := a.PublishConfirmed(ctx, "n.a", 2); !errors.Is(err, agent.ErrTimeout) || !slices.Equal(got.Silent, []string{"x"}) {
			t.Errorf("%+v, %v", got, err)
		}
		if got, err := a.PublishConfirmed(t.Context(), "nobody", 3); err != nil || got.Subscribers != 0 {
			t.Errorf("%+v, %v", got, err)
		}
	})
}

func TestWhatAnAgentHasGatheredMovesWithIt(t *testing.T) {
	for _, options := range [][]agent.SpawnOption{nil, {agent.Durable()}} {
		broker(t, respondents, func(t *testing.T, s *nodetest.Society) {
			s.Spawn("a", "asker", "reader", options...)
			tell(t, s, "asker", poll{2})
			time.Sleep(2 * time.Second)
			s.Move("asker", "c")
			time.Sleep(2 * time.Second)
			tell(t, s, "asker", poll{-1})
			time.Sleep(time.Second / 2)
			s.Move("asker", "a")
			time.Sleep(2 * time.Second)
			if got, want := logOf(s, "asker").Results, []string{"[{x x on n.a} {y y on n.a}] 0 [z] false", "[] 1 [] true"}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestASubscriberAnswersOnce(t *testing.T) {
	broker(t, `{name: x, kind: reader, params: {Patterns: [n.a], Echoes: 2}}, {name: y, kind: reader, params: {Patterns: [n.a], Delay: 1s}}`,
		func(t *testing.T, s *nodetest.Society) {
			if got, err := s.Node("a").Survey(t.Context(), "n.a", "?", agent.All); err != nil || len(got.Answers) != 2 || got.Answers[1].From != "y" {
				t.Errorf("%+v, %v", got, err)
			}
		})
}

func TestADurablePublisherDropsNothingInACrash(t *testing.T) {
	broker(t, `{name: slow, kind: reader, params: {Patterns: [n.a], Pace: 1s, Keep: 10}}`, func(t *testing.T, s *nodetest.Society) {
		s.Add("d")
		s.Spawn("d", "durable", "reader", agent.Durable())
		tell(t, s, "durable", burst{N: 9, Step: 9})
		s.Kill("d")
		time.Sleep(time.Minute)
		if got := logOf(s, "slow").Numbers; !slices.Equal(got, counting(9)) {
			t.Errorf("it had %v", got)
		}
	})
}

func TestAStuckSubscriberDoesNotBlockACallerForGood(t *testing.T) {
	broker(t, `{name: stuck, kind: reader, params: {Patterns: [n.a], Delay: 1m}}, {name: quick, kind: reader, params: {Patterns: [n.a], Silent: true}}`,
		func(t *testing.T, s *nodetest.Society) {
			a, began := s.Node("a"), time.Now()
			for range 20 {
				if err := a.Publish(t.Context(), "n.a", strings.Repeat(".", 100_000)); err != nil {
					t.Fatal(err)
				}
			}
			dead := a.DeadLetters()
			if took := time.Since(began); took > 10*time.Second || len(dead) != 10 || dead[9].To != "stuck" {
				t.Errorf("after %v there are %d dead letters", took, len(dead))
			}
			time.Sleep(10 * time.Minute)
		})
}
