package stock

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society/cougaar"
)

// imported runs a Cougaar society, and returns it with its warnings.
func imported(t *testing.T, xml string, more ...agent.Kind) (*nodetest.Society, *warnings) {
	t.Helper()
	result, err := cougaar.Import("test.xml", strings.NewReader(xml))
	if err != nil {
		t.Fatal(err)
	}
	var kinds []agent.Kind
	for _, kind := range Kinds() {
		kinds = append(kinds, kind.Kind)
	}
	w := new(warnings)
	logger := slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return nodetest.FromFile(t, string(result.YAML), node.WithKinds(kinds...), node.WithKinds(more...), node.WithLogger(logger)), w
}

type warnings struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *warnings) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *warnings) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func TestAnImportedLayoutResolvesEverywhere(t *testing.T) {
	const nodes, agents, inhabited = 25, 139, 17
	nodeName := func(i int) string { return fmt.Sprintf("DEPOT-%d", i) }
	agentName := func(i int) string { return fmt.Sprintf("%d-CONVOY.EAST", i) }
	var xml strings.Builder
	for n := range nodes {
		fmt.Fprintf(&xml, "<host name='h%d'><facet zone='z%d'/><node name='%s'>", n/2, n%3, nodeName(n))
		for a := n; a < agents && n < inhabited; a += inhabited {
			fmt.Fprintf(&xml, "<agent name='%s'/>", agentName(a))
		}
		xml.WriteString("</node></host>")
	}
	synctest.Test(t, func(t *testing.T) {
		s, _ := imported(t, "<society>"+xml.String()+"</society>")
		if got := len(s.Running()); got != nodes {
			t.Fatalf("%d nodes run", got)
		}
		for a := range agents {
			s.AwaitAgent(agentName(a), nodeName(a%inhabited))
			for n := range nodes {
				if got := nodetest.Ask[int](s, nodeName(n), agentName(a), a); got != a {
					t.Fatalf("%s answers %s with %d", agentName(a), nodeName(n), got)
				}
			}
		}
	})
}

// mute takes the place of echo, and answers nothing.
type mute struct{}

func (*mute) Receive(*agent.Context, any) error { return nil }

func TestImportedPluginsKeepCougaarsPace(t *testing.T) {
	const (
		sender = "<component class='org.cougaar.demo.ping.PingSender(%s)'/>"
		adder  = "<component class='org.cougaar.ping.PingAdderPlugin(%s)'/>"
		mesher = "<component class='org.cougaar.demo.mesh.MeshPlugin(%s)'/>"
	)
	cases := []struct{ name, plugin, args, want string }{
		{"steady", sender, "target=m0", "round trips 13 failed 0"},
		{"patient", sender, "target=mute", "round trips 0 failed 0"},
		{"limited", adder, "target=steady, limit=3, sendFillerSize=100", "round trips 3 failed 0"},
		{"late", adder, "target=steady, startMillis=+57000", "round trips 3 failed 0"},
		{"strict", adder, "target=mute, timeoutMillis=100", "round trips 0 failed 1"},
		{"m0", mesher, "targets=m[0..2]", "completed 13 rounds"},
		{"m1", mesher, "targets=m[0..2], bloatSize=100", "completed 13 rounds"},
		{"n0", mesher, "targets=n[0..2], maxIterations=4", "completed 4 rounds"},
		{"n1", mesher, "targets=n[0..2], maxIterations=4", "completed 4 rounds"},
		{"p0", mesher, "targets=p[0..2]", "completed 0 rounds"},
		{"p1", mesher, "targets=p0", "completed 0 rounds"},
	}
	var xml strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&xml, "<agent name='%s'>"+c.plugin+"</agent>", c.name, c.args)
	}
	synctest.Test(t, func(t *testing.T) {
		end := time.After(62 * time.Second)
		s, warned := imported(t, "<node name='a'><agent name='mute'/>"+xml.String()+"</node>", agent.NewKind[mute]("echo"))
		<-end
		for _, c := range cases {
			if got := nodetest.Ask[Summary](s, "a", c.name, summarize{}).Text; !strings.Contains(got, c.want) {
				t.Errorf("%s: %s, want %s", c.args, got, c.want)
			}
		}
		if text := warned.String(); strings.Count(text, "a round is stuck") != 2 || strings.Count(text, "behind=[p1]") != 2 {
			t.Errorf("want two warnings that p1 is behind:\n%s", text)
		}
	})
}

func TestAPingsSeriesMoveWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := imported(t, `<society><node name="a"><agent name="x"/><agent name="p">
			<component class="org.cougaar.ping.PingAdderPlugin(target=x, limit=2, delayMillis=20000)"/>
			<component class="org.cougaar.ping.PingAdderPlugin(target=x, limit=3, delayMillis=10000)"/>
			</agent></node><node name="b"/></society>`)
		s.Move("p", "b")
		<-time.After(time.Minute)
		if got := nodetest.Ask[Summary](s, "a", "p", summarize{}).Text; strings.Contains(got, "\n") || !strings.Contains(got, "round trips 5 failed 0") {
			t.Error(got)
		}
	})
}
