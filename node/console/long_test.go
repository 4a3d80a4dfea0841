//go:build unix && long

package console_test

import (
	"testing"
	"time"
)

func TestAHundredThousandAgents(t *testing.T) {
	a := start(t, "{society: crowd, nodes: [{name: a, agents: [{name: clerk, kind: clerk, count: 100000}]}]}", "a", "")
	tab := newTab(t)
	timed := func(what string, f func()) {
		began := time.Now()
		f()
		t.Logf("%s: %v", what, time.Since(began).Round(time.Millisecond))
		tab.await("document.querySelectorAll('*').length < 2000")
	}
	timed("the map", func() {
		tab.visit(a, "map")
		tab.see(".disc", "100,000 agents")
	})
	timed("the list", func() {
		tab.press("Agents")
		tab.see(".foot", "1–50 of 100,000")
	})
	timed("the next page", func() {
		tab.press("Next")
		tab.see(".foot", "51–100 of 100,000")
	})
	timed("a search", func() {
		tab.fill("input[type=search]", "99999")
		tab.see("td", "clerk-99999")
	})
	timed("an agent", func() {
		tab.press("clerk-99999")
		tab.see("pre", "Total")
	})
	timed("the configuration", func() {
		tab.press("Configuration")
		tab.see(".tree", "and 99,970 more")
	})
}
