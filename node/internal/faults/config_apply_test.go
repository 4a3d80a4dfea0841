package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func (w *world) tryApply(from, text string) ([]node.Outcome, error) {
	return w.Node(from).Apply(w.t.Context(), "next.yaml", []byte(text), "")
}

// apply must succeed on every node, and leave no difference.
func (w *world) apply(from, text string) {
	w.t.Helper()
	outcomes, err := w.tryApply(from, text)
	must(w.t, err)
	for _, o := range outcomes {
		must(w.t, o.Err)
	}
	outcomes, err = w.Node(from).Diff(w.t.Context(), "next.yaml", []byte(text))
	must(w.t, err)
	for _, o := range outcomes {
		if must(w.t, o.Err); len(o.Differences) > 0 {
			w.t.Fatalf("%s still differs: %v", o.Node, o.Differences)
		}
	}
}

func TestApplyChangesNothingUnlessAllNodesAgree(t *testing.T) {
	next := strings.ReplaceAll(streaming, "1, kind", "3, kind")
	for name, c := range map[string]struct {
		file     string
		trouble  func(*world)
		identity error
		phrase   string
	}{
		"fault":         {next + "  - {name: a}", func(*world) {}, society.ErrInvalid, "next.yaml:7"},
		"node to come":  {next + "  - {name: d}", func(*world) {}, agent.ErrUnreachable, "node d: it is in the file, but is not running"},
		"nameless node": {"society: shop\nnodes: [{labels: {a: b}}]", func(*world) {}, society.ErrInvalid, "names no node"},
		"name in use":   {next, func(w *world) { w.Spawn("a", "c3", "worker") }, agent.ErrNameTaken, "node c: "},
		"silent node":   {next, func(w *world) { w.Partition("c") }, nil, "node c: "},
		"failed node":   {next, func(w *world) { w.Kill("c"); w.AwaitMember("c", cluster.Failed) }, agent.ErrUnreachable, "node c: "},
		"no link":       {strings.Replace(next, "name: c,", "name: c, links: [{type: loopback}],", 1), func(*world) {}, society.ErrRefused, "own admin address"},
		"variable": {
			strings.Replace(next, "name: c,", "name: c, labels: {zone: '${ZONE}'},", 1),
			func(w *world) { w.Restart("a", node.WithEnv([]string{"ZONE=west"})) }, society.ErrInvalid, "node c: next.yaml:6",
		},
	} {
		simulateCase(t, name, streaming, func(t *testing.T, w *world) {
			c.trouble(w)
			_, err := w.tryApply("a", c.file)
			wantError(t, err, c.identity, c.phrase)
			w.wantDeclared("a", "a1", "a2")
			w.wantDeclared("b", "b1", "b2")
			w.wantWorker("a", "b1", "b", 0)
		})
	}
}

func TestAgentKeepsRunningWhenAFileGivesItAnotherHome(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		w.forbidOverlap()
		const items = 1000
		for from, to := range map[string]string{"c1": "a1", "c2": "a2"} {
			w.tell("a", from, stream{To: to, Count: items, Batch: 10, Pause: 10 * time.Millisecond})
		}
		w.apply("c", strings.NewReplacer("name: a,", "name: b,", "name: b,", "name: a,").Replace(streaming))
		w.wantDeclared("a", "b1", "b2")
		w.wantDeclared("b", "a1", "a2")
		for _, name := range []string{"a1", "a2"} {
			w.awaitCount("c", name, items)
			w.wantWorker("c", name, "a", items)
		}
		_, err := w.Node("c").Rebalance(t.Context())
		must(t, err)
		w.wantWorker("c", "a1", "b", items)
		w.wantWorker("c", "a2", "b", items)
	})
}

func TestNodeIsAddedByStartingItAndApplyingItsFile(t *testing.T) {
	next := strings.Replace(streaming, "name: c,", "name: c}\n  - {name: d,", 1)
	for name, option := range map[string]node.Option{
		"started with the file": node.WithFileText("society", []byte(next)),
		"started with none":     withoutFile("shop"),
	} {
		simulateCase(t, name, streaming, func(t *testing.T, w *world) {
			w.forbidOverlap()
			for _, name := range []string{"c1", "c2"} {
				w.tell("a", name, nap{})
			}
			w.Add("d", option)
			w.apply("a", next)
			w.wantDeclared("c")
			w.wantDeclared("d", "c1", "c2")
			_, err := w.Node("a").Rebalance(t.Context())
			must(t, err)
			w.wantWorker("a", "c1", "d", 1)
			w.wantWorker("a", "c2", "d", 1)
		})
	}
}

func TestNodeThatAFileDoesNotListKeepsItsAgents(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		w.tell("a", "c2", nap{})
		w.apply("c", `
society: shop
limits: {grace: 9s}
nodes:
  - {name: a, agents: [{name: c2, kind: worker, durable: true}]}`)
		w.wantDeclared("b", "b1", "b2")
		w.wantDeclared("c", "c1")
		w.wantWorker("a", "c2", "c", 1)
		if got := w.Node("b").Limits().Grace; got != 9*time.Second {
			t.Errorf("b's grace is %v", got)
		}
	})
}

func TestOnlyRemovingADurableAgentDeletesItsState(t *testing.T) {
	simulateOffice(t, streaming, func(t *testing.T, o *office) {
		first := o.object("a", "b", society.TypeNode).Version
		o.edit("a", "b", "add agent:late {kind: worker, durable: true}")
		for _, name := range []string{"late", "b2", "c2"} {
			o.tell("a", name, nap{})
		}
		_, err := o.Node("a").Configuration("b").Rollback(t.Context(), first, society.Request{})
		must(t, err)
		o.apply("a", strings.Replace(streaming, ", {name: b2, kind: worker, durable: true}", "", 1))
		o.wantDeclared("b", "b1")
		o.wantWorker("a", "late", "b", 1)
		o.wantWorker("a", "b2", "b", 1)

		o.edit("a", "c", "remove agent:c2")
		if row := o.row("c2"); row.Name != "" {
			t.Errorf("the database still has %+v", row)
		}
		o.apply("a", streaming)
		o.wantWorker("a", "b2", "b", 1)
		o.wantWorker("a", "c2", "c", 0)
	})
}

func TestNewParametersKeepTheStateAndANewKindDoesNot(t *testing.T) {
	simulate(t, streaming, func(t *testing.T, w *world) {
		w.Move("b1", "c")
		w.tell("a", "b1", nap{})
		w.edit("a", "b", "patch agent:b1 {params: {Ballast: AAAA}}")
		if got := w.tally("a", "b1"); got.Count != 1 || got.Ballast != 3 || got.Node != "c" {
			t.Errorf("after new parameters: %+v", got)
		}
		w.edit("a", "b", "patch agent:b1 {kind: hooked, params: null}")
		w.wantWorker("a", "b1", "b", 0)
	})
}
