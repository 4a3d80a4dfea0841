package stock

import (
	"context"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	// relay has a spy send a text; heard asks it for the texts that it got.
	relay struct{ To, Text string }
	heard struct{}
	spy   struct{ Heard []string }
)

func (s *spy) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case relay:
		return ctx.Send(m.To, m.Text)
	case string:
		s.Heard = append(s.Heard, m)
	case heard:
		return ctx.Reply(strings.Join(s.Heard, " "))
	}
	return nil
}

// bench is a node with the stock kinds.
type bench struct {
	*testing.T
	ctx  context.Context
	node *node.Node
}

func newBench(t *testing.T, more ...agent.Kind) bench {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	for _, kind := range Kinds() {
		more = append(more, kind.Kind)
	}
	n, err := node.Start(ctx, node.WithName("a"), node.WithLogger(slog.New(slog.DiscardHandler)),
		node.WithKinds(append(more, agent.NewKind[spy]("spy", relay{}, heard{}))...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return bench{t, ctx, n}
}

func (b bench) must(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func (b bench) spawn(name, kind string, params map[string]any) {
	b.Helper()
	b.must(b.node.Spawn(b.ctx, name, kind, agent.Params(params)))
}

func (b bench) summary(name string) Summary {
	b.Helper()
	s, err := node.Ask[Summary](b.ctx, b.node, name, summarize{})
	b.must(err)
	return s
}

func (b bench) awaitSummary(name, pattern string) {
	b.Helper()
	for re := regexp.MustCompile(pattern); !re.MatchString(b.summary(name).Text); {
		time.Sleep(time.Millisecond)
	}
}

func TestEchoAnswersAsksAndAgentsOnly(t *testing.T) {
	b := newBench(t)
	b.spawn("echo", "echo", nil)
	b.spawn("spy", "spy", nil)
	b.must(b.node.Send(b.ctx, "echo", "sent"))
	b.must(b.node.Deliver(b.ctx, "echo", "delivered"))
	b.must(b.node.Restart(b.ctx, "echo"))
	b.must(b.node.Deliver(b.ctx, "spy", relay{"echo", "relayed"}))
	for got := ""; got != "relayed"; {
		var err error
		got, err = node.Ask[string](b.ctx, b.node, "spy", heard{})
		b.must(err)
	}
	if got, err := node.Ask[int](b.ctx, b.node, "echo", 42); got != 42 || err != nil {
		t.Errorf("the echo of 42 is %v, %v", got, err)
	}
	if letters := b.node.DeadLetters(); len(letters) > 0 {
		t.Errorf("dead letters: %v", letters)
	}
}

// countedEcho is an echo that begins by sending to another, and counts its mail.
type countedEcho struct{ Count int }

func (c *countedEcho) Receive(ctx *agent.Context, msg any) error {
	switch msg.(type) {
	case agent.Started:
		return ctx.Send("echo", "hello")
	case heard:
		return ctx.Reply(c.Count)
	}
	c.Count++
	return new(echo).Receive(ctx, msg)
}

func TestTwoEchoesDoNotLoop(t *testing.T) {
	b := newBench(t, agent.NewKind[countedEcho]("counted"))
	b.spawn("echo", "echo", nil)
	b.spawn("other", "counted", nil)
	// A loop would take a turn for each of these rounds.
	for rounds := 0; rounds < 50; {
		b.must(b.node.Deliver(b.ctx, "echo", 1))
		count, err := node.Ask[int](b.ctx, b.node, "other", heard{})
		if b.must(err); count > 1 {
			t.Fatalf("one message came back %d times", count)
		}
		rounds += count
	}
}

func TestPingReportsRoundTripsAndFailures(t *testing.T) {
	b := newBench(t)
	b.spawn("echo", "echo", nil)
	b.spawn("idle", "ping", nil)
	b.spawn("mute", "spy", nil)
	b.spawn("p", "ping", map[string]any{"Targets": []string{"echo", "idle", "mute"}, "Delay": "1ms", "Timeout": "100ms"})
	b.awaitSummary("p", `p to echo: round trips \d\d+ failed \d+ min \S+s mean \S+s max \S+s\n.*p to idle: round trips \d\d+ .*\n.*p to mute: round trips 0 failed [1-9]`)
}

func TestMeshWaitsForAllItsTargets(t *testing.T) {
	b := newBench(t)
	params := map[string]any{"Targets": []string{"x", "y", "z"}, "Rounds": 100}
	b.spawn("x", "mesh", params)
	b.spawn("y", "mesh", params)
	b.spawn("z", "spy", nil)
	for range 50 {
		if got := b.summary("x").Text + ", " + b.summary("y").Text; got != "x completed 0 rounds, y completed 0 rounds" {
			t.Fatalf("with z silent, %s", got)
		}
	}
	// The new z was told nothing, and must catch up.
	b.must(b.node.Stop(b.ctx, "z"))
	b.spawn("z", "mesh", params)
	for _, name := range []string{"x", "y", "z"} {
		b.awaitSummary(name, "completed 100 rounds")
	}
}

// liar sends what it is given as its stream, and claims to have sent five.
type liar struct{ Numbers []uint64 }

func (l *liar) Receive(ctx *agent.Context, msg any) error {
	if _, ok := msg.(halt); !ok {
		return nil
	}
	for _, n := range l.Numbers {
		if err := ctx.Send(ctx.Sender(), numbered{7, n}); err != nil {
			return err
		}
	}
	return ctx.Reply(halted{7, 5})
}

func TestTouristJudgesWhatArrived(t *testing.T) {
	const wrong = "what arrived is not what was sent"
	b := newBench(t, agent.NewKind[liar]("liar"))
	for name, c := range map[string]struct {
		numbers []uint64
		want    Summary
	}{
		"true":    {[]uint64{1, 2, 3, 4, 5}, Summary{"handled 5 lost 0 duplicated 0 reordered 0", ""}},
		"silent":  {nil, Summary{"handled 0 lost 5 duplicated 0 reordered 0", wrong}},
		"gaps":    {[]uint64{1, 3, 4}, Summary{"handled 3 lost 2 duplicated 0 reordered 0", wrong}},
		"repeats": {[]uint64{1, 2, 2, 3, 4, 5}, Summary{"handled 6 lost 0 duplicated 1 reordered 0", wrong}},
		"swaps":   {[]uint64{2, 1, 3, 5, 4}, Summary{"handled 5 lost 0 duplicated 0 reordered 2", wrong}},
	} {
		b.spawn(name, "liar", map[string]any{"Numbers": c.numbers})
		b.spawn(name+"-tourist", "tourist", map[string]any{"Senders": []string{name}})
		for range 2 {
			if got := b.summary(name + "-tourist"); got != c.want {
				t.Errorf("%s: %+v, want %+v", name, got, c.want)
			}
		}
	}
}

func TestTouristFailsWithoutASendersCount(t *testing.T) {
	b := newBench(t)
	b.spawn("echo", "echo", nil)
	b.spawn("tourist", "tourist", map[string]any{"Senders": []string{"echo"}})
	if got := b.summary("tourist"); !strings.Contains(got.Fault, "echo did not say what it sent") {
		t.Errorf("%+v", got)
	}
}

func TestStockTypesAnswerToNoShortName(t *testing.T) {
	b := newBench(t)
	for _, short := range []string{"Summary", "summary", "summarize", "probe", "round", "tick", "halt", "numbered"} {
		if msg, err := b.node.ParseMessage("", short, nil); err == nil {
			t.Errorf("%s is a %T", short, msg)
		}
	}
}
