package observe_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/observe"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestDeliveryVerification(t *testing.T) {
	simulate(t, "{type: delivery-verification}", func(t *testing.T, w *world) {
		w.Sever("a", "b")
		w.ann.Send("bob", "late")
		time.Sleep(9900 * time.Millisecond)
		w.wantLogged(0, "overdue")
		time.Sleep(10 * time.Second)
		w.wantLogged(1, "WARN", "a message is overdue", "from=ann to=bob at=b")
		if r := report[struct{ Total int }](w, "a", "delivery-verification"); r.Total != 1 {
			t.Errorf("%d channels are overdue", r.Total)
		}
		w.Heal()
		w.bob.Expect("late")
		time.Sleep(5 * time.Second)
		w.wantLogged(1, "got through", "from=ann to=bob")
	})
	simulate(t, "{type: delivery-verification, after: 1s}", func(_ *testing.T, w *world) {
		w.ann.Send("nobody", "lost")
		nodetest.Expect[agent.Undeliverable](w.ann)
		time.Sleep(time.Second)
		w.wantLogged(1, "have failed", "no agent is named")
		w.wantLogged(0, "got through")
	})
}

// A channel that makes steady progress can still hold an old message.
func TestDeliveryVerificationSeesASlowReceiver(t *testing.T) {
	simulate(t, "{type: delivery-verification, after: 2s}", func(_ *testing.T, w *world) {
		w.Spawn("b", "slow", "slow")
		for i := range 100 {
			w.ann.Send("slow", i)
		}
		time.Sleep(10 * time.Second)
		w.wantLogged(1, "a message is overdue", "to=slow")
		w.wantLogged(1, "got through")
	}, node.WithKinds(agent.NewKind[slow]("slow")))
}

type slow struct{}

func (*slow) Receive(*agent.Context, any) error { time.Sleep(50 * time.Millisecond); return nil }

func TestTraceLogsEveryStation(t *testing.T) {
	simulate(t, "{type: trace, prefix: bo}", func(t *testing.T, w *world) {
		w.ann.Send("ann", "not traced")
		w.ann.Send("bob", "traced")
		w.bob.Expect("traced")
		for on, want := range map[string]string{"a": "SendLink SendQueue Router DestinationQueue DestinationLink", "b": "MessageDeliverer ReceiveLink"} {
			var got []string
			for _, line := range w.log.with("aspect=trace", "node="+on) {
				got = append(got, regexp.MustCompile(`msg=(\w+)`).FindStringSubmatch(line)[1])
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s logged %v", on, got)
			}
		}
		w.wantLogged(1, "from=ann to=bob type=string", "seq=1 link=tcp")
	})
}

func TestStubDumper(t *testing.T) {
	simulate(t, "{type: stub-dumper}", func(t *testing.T, w *world) {
		address := w.Node("b").Members()[1].Links["tcp"]
		time.Sleep(10 * time.Second)
		w.wantLogged(1, "node=a", "has an address", "peer=b link=tcp address="+address)
		if got := fmt.Sprint(report[[]struct{ Node, Address string }](w, "a", "stub-dumper")); !strings.Contains(got, "{b "+address+"}") {
			t.Errorf("the report is %s", got)
		}
		w.Drain("b")
		time.Sleep(10 * time.Second)
		w.wantLogged(1, "node=a", "is gone", "peer=b")
	})
}

func TestForwardLogNeverHoldsUpMessages(t *testing.T) {
	simulate(t, "{type: forward-log}", func(t *testing.T, w *world) {
		w.ann.Send("bob", "first")
		w.bob.Expect("first")
		w.wantLogged(1, `\tforward\ttcp\tb\tann\tbob\t1\tstring\t`)
		w.wantLogged(1, `\tdeliver\t\ta\tann\tbob\t1\tstring\t`)
		w.log.stuck.Store(new(make(chan struct{})))
		defer close(*w.log.stuck.Load())
		const flood = 10_000
		for i := range flood {
			must(t, w.Node("a").Send(t.Context(), "bob", i))
		}
		for i := range flood {
			w.bob.Expect(i)
		}
		if r := report[struct{ Dropped int }](w, "b", "forward-log"); r.Dropped == 0 {
			t.Error("no line was dropped while the log was stuck")
		}
	})
}

func TestForwardLogKeepsToItsFile(t *testing.T) {
	const odd = "tab\t line\n \x1b \"\\"
	file := "society: s\nnodes: [{name: a, aspects: [{type: forward-log, file: f.tsv, size: 64KiB}], agents: [{name: x, kind: clock}]}]"
	n, err := node.Start(t.Context(), node.WithFileText("s.yaml", []byte(file)), node.WithEnv(nil), node.WithData(t.TempDir()), node.WithSingleNode(),
		node.WithKinds(agent.NewKind[clock]("clock", agent.Named(odd, letter{}))), node.WithLogger(slog.New(slog.DiscardHandler)))
	must(t, err)
	defer n.Close()
	for range 1000 {
		must(t, n.Deliver(t.Context(), "x", letter{}, agent.Attribute("k\t", odd)))
	}
	n.Close()
	paths, err := filepath.Glob(filepath.Join(n.Folder(), "logs", "*"))
	if err != nil || len(paths) != 2 {
		t.Fatalf("the files are %v, %v", paths, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
		if len(text) > 64<<10 || !strings.HasPrefix(lines[0], "time\tevent\t") || len(lines) < 2 {
			t.Fatalf("%s has %d bytes, and begins %.100q", path, len(text), text)
		}
		for _, line := range lines[1:] {
			cells := strings.Split(line, "\t")
			if len(cells) != 10 || cells[4] != `\x40a` || !strings.HasPrefix(cells[9], "k%09=tab%09") {
				t.Fatalf("the line %q", line)
			}
			if name, err := strconv.Unquote(`"` + cells[7] + `"`); name != odd {
				t.Fatalf("the type reads back as %q, %v", name, err)
			}
		}
	}
}

type letter struct{}

func TestBadSettings(t *testing.T) {
	plugins := map[string]mts.Plugin[mts.Aspect]{}
	for _, p := range observe.Plugins() {
		plugins[p.Name()] = p
	}
	for _, c := range [][3]string{
		{"forward-log", `{"file": "../config.json"}`, "without a folder"},
		{"forward-log", `{"file": ".."}`, "without a folder"},
		{"forward-log", `{"file": "f", "size": "1KiB"}`, "from 64KiB"},
		{"forward-log", `{"size": "1MiB"}`, "set file"},
		{"forward-log", `{"file": "f"}`, "data folder"},
		{"delivery-verification", `{"after": "-1s"}`, "from 100ms"},
		{"message-trace", `{"sample": -1}`, "from 1"},
		{"stub-dumper", `{"every": "1ns"}`, "from 100ms"},
	} {
		if _, err := plugins[c[0]].New([]byte(c[1]), mts.Env{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: %v", c[0], c[1], err)
		}
	}
}
