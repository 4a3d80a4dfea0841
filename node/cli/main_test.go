package cli_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

// patience is how long a test waits for a condition.
const patience = time.Minute

// The test binary is also several programs, which testscript puts on the path.
func TestMain(m *testing.M) {
	messages := []any{Add{}, Get{}, Ping{}, Pace{}, Say{}, Hang{}}
	testscript.Main(m, map[string]func(){
		"rove": func() {
			cli.Main(node.WithKinds(agent.NewKind[Counter]("counter", messages...), agent.NewKind[Gate]("gate", Take{})))
		},
		"rove-flows": flowsMain,
		"rove-next":  func() { cli.Main(node.WithKinds(agent.NewKind[NextCounter]("counter", messages...))) },
		"rove-odd":   func() { cli.Main(node.WithKinds(agent.NewKind[OddCounter]("counter", messages...))) },
		"rove-shop":  shopMain,
		// Its own kinds have the names of stock ones.
		"mine": func() {
			cli.Main(node.WithKinds(agent.NewKind[Counter]("echo", messages...), agent.NewKind[Counter]("tourist")))
		},
	})
}

type (
	Add  struct{ N int }
	Get  struct{}
	Ping struct{}
	Pace struct{}
	Say  struct{ Text string }
	Hang struct{}
	Take struct{ Queue string }
)

type Counter struct {
	Total int
	Every time.Duration
}

func (c *Counter) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case Add:
		c.Total += m.N
		if ctx.Caller().Request != 0 {
			return ctx.Reply(c.Total)
		}
	case Get:
		return ctx.Reply(c.Total)
	case Ping:
		return ctx.Reply(ctx.Node())
	case Pace:
		return ctx.Reply(c.Every.String())
	case Say:
		ctx.Logger().Info("saying", "text", m.Text)
		fmt.Println(m.Text)
	case Hang:
		fmt.Println("hanging")
		select {}
	}
	return nil
}

// NextCounter is Counter in a later build.
type NextCounter struct {
	Total, Messages int
	Every           time.Duration
}

func (c *NextCounter) Receive(ctx *agent.Context, msg any) error {
	c.Messages++
	old := Counter{c.Total, c.Every}
	defer func() { c.Total = old.Total }()
	return old.Receive(ctx, msg)
}

// OddCounter is Counter in a build that changed a field's type, and gave no version.
type OddCounter struct{ Total []string }

func (*OddCounter) Receive(*agent.Context, any) error { return nil }

// Gate fails on texts until it is sent true.
type Gate struct {
	Open   bool
	Passed []string
}

func (g *Gate) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case bool:
		g.Open = m
	case Take:
		return queue.Listen(ctx, m.Queue)
	case Say:
		return ctx.Subscribe(m.Text)
	case string:
		if !g.Open {
			return errors.New("shut out " + m)
		}
		g.Passed = append(g.Passed, m)
	case Get:
		return ctx.Reply(g.Passed)
	}
	return nil
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			e.Setenv("ROVE_REGISTRY", e.WorkDir+string(os.PathSeparator)+"registry")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"until": until, "capture": capture, "met": met},
	})
}

// until PATTERN COMMAND... repeats a command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("no match for %s", pattern)
}

// capture VARIABLE PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}
