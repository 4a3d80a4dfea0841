//go:build unix

package console_test

import (
	"testing"

	"github.com/rove-agents/rove/node"
)

const shop = `
society: shop
nodes:
  - name: a
    aspects: [{type: stepper}]
    queues: [{name: jobs, attempts: 1}]
    routes: [{name: desk, policy: round_robin, targets: [till]}]
    pipelines: [{name: belt, stages: [{stage: quick}, {stage: slow}], to: till}]
    agents:
      - {name: till, kind: clerk, params: {Total: 41, Hears: "orders.>"}}
      - {name: loader, kind: clerk, params: {Feeds: belt}}
      - {name: sender, kind: clerk, params: {Feeds: worker}}
      - {name: extra, kind: clerk, count: 60}
  - name: b
    agents: [{name: worker, kind: clerk, params: {Takes: jobs}}]
`

func TestEachViewShowsARunningSociety(t *testing.T) {
	t.Parallel()
	a, _ := startTwo(t, shop)
	tab := newTab(t)

	tab.visit(a, "map")
	tab.see("h1", "shop")
	tab.see(".disc", "worker")
	tab.see(".stream title", "a to b")

	tab.press("Agents")
	tab.see(".foot", "1–50 of")
	tab.press("Next")
	tab.see("tr", "worker", "clerk", "running")
	tab.key("/")
	tab.await("document.activeElement.type === 'search'")
	tab.fill("input[type=search]", "no such name")
	tab.see(".empty", "No agent matches")
	tab.fill("input[type=search]", "TILL")
	tab.await("document.querySelectorAll('tbody tr').length === 1")
	tab.key("Tab") // the kind
	tab.key("Tab") // the node
	tab.key("Tab")
	tab.await("document.activeElement.matches(':focus-visible') && document.activeElement.textContent === 'till'")
	tab.key("Enter")
	tab.see("pre", `"Total": 41`)
	tab.see(".verdict p", "till")
	tab.see(".card", "Timers", "Add")

	tab.press("Nodes")
	tab.press("b")
	tab.see(".chain", "SendQueue", "DestinationQueues")
	tab.see("tr", "tcp", "in use")
	tab.see(".empty", "has no stepper")

	tab.press("Topics")
	tab.see("tr", "orders.>", "till")
	tab.press("Queues")
	tab.press("jobs")
	tab.see(".card", "Consumers", "worker")
	tab.press("Routes")
	tab.see(".card", "desk", "till", "reachable")
	tab.press("Pipelines")
	tab.see(".chain > li", "quick")
	tab.see(".bottleneck", "slow")

	tab.prefer("prefers-color-scheme", "dark")
	const ground = "getComputedStyle(document.documentElement).backgroundColor"
	dark := tab.eval(ground)
	tab.press("Switch between light and dark")
	if tab.eval(ground) == dark {
		t.Errorf("both themes have the ground %s", dark)
	}
}

func TestEmptyMissingHiddenAndDisconnected(t *testing.T) {
	t.Parallel()
	a := start(t, "{society: bare, nodes: [{name: a}]}", "a", "")
	tab := newTab(t, "status of 404", "net::ERR_")

	for _, c := range []struct{ view, text string }{
		{"topics", "No topics yet"}, {"queues", "No queues yet"}, {"routes", "No routes yet"}, {"pipelines", "No pipelines yet"},
		{"flows", "No endpoints yet"}, {"letters", "No dead letters"},
		{"agents", "No agents yet"}, // so looking has started none
		{"agent?name=nobody", "nobody"}, {"node?name=nowhere", "nowhere"}, {"constructor", "no such view"},
	} {
		tab.visit(a, c.view)
		tab.see(".empty", c.text)
	}

	// These tabs are never hidden, so the page is told that it is.
	tab.visit(a, "nodes")
	tab.see("tr", "alive")
	if asked := tab.eval(`(async () => {
		const { Poll } = await import('/console/lib/poll.js');
		let runs = 0;
		const hide = value => Object.defineProperty(document, 'hidden', { value, configurable: true });
		hide(true);
		const poll = new Poll(() => runs++);
		await poll.now();
		const hidden = runs;
		hide(false);
		document.dispatchEvent(new Event('visibilitychange'));
		poll.stop();
		return [hidden, runs];
	})()`); asked != "[0,1]" {
		t.Errorf("runs while hidden, and once shown: %s", asked)
	}

	shut(a.server)
	tab.see("[role=alert]", "Disconnected")
	tab.see(".stale tr", "alive")
}

func TestFlowsShowTheirStagesAndDeadWork(t *testing.T) {
	t.Parallel()
	a := start(t, "{society: shop, nodes: [{name: a}]}", "a", "", node.WithEndpoints(price))
	tab := newTab(t)
	must(t, a.Initiator("test").Send(t.Context(), "order-1", "price", ""))

	tab.visit(a, "flows")
	tab.see(".chain > li", "price", "Dead1")
	tab.fill("input[name=trace]", "order-1")
	tab.key("Enter")
	tab.see(".card", "Flow order-1", "no such item")
	tab.press("Dead letters")
	tab.see(".card", "Flow stage price", "order-1", "no such item")
	tab.press("Purge…")
	tab.press("Purge")
	tab.see(".empty", "No dead letters")
}
