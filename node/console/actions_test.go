//go:build unix

package console_test

import (
	"testing"

	"github.com/rove-agents/rove/society"
)

const pair = `
society: shop
nodes:
  - name: a
    agents: [{name: till, kind: clerk, params: {Total: 1}}]
  - name: b
    aspects: [{type: stepper}]
    queues: [{name: jobs, attempts: 1}]
    agents: [{name: worker, kind: clerk, params: {Takes: jobs}}]
`

func TestAskMoveStopAndDrain(t *testing.T) {
	t.Parallel()
	a, b := startTwo(t, pair)
	tab := newTab(t, "status of 404", "status of 409", "status of 410", "status of 503") // as agents and nodes go

	tab.visit(a, "agent?name=till")
	tab.press("Ask…")
	tab.fill("[name=type]", "Add")
	tab.fill("[name=body]", "{")
	tab.press("Ask")
	tab.see("dialog [role=alert]", "not JSON")
	tab.fill("[name=body]", `{"N": 9007199254740994}`)
	tab.press("Ask")
	tab.see("dialog pre", "9007199254740995") // which a double would round
	tab.key("Escape")

	tab.press("Move…")
	tab.press("Move")
	tab.see(".heading p", "on b")
	tab.await("!document.querySelector('dialog')")
	tab.see(".card", "Moves", "ab")

	tab.press("Stop…")
	tab.await("document.activeElement.textContent === 'Cancel'")
	tab.key("Enter")
	tab.await("!document.querySelector('dialog')")
	a.awaitTotal(t, "till", 9007199254740995)

	// A flight is brief, so the page notes it.
	tab.press("Map")
	tab.see(".events", "till")
	tab.eval(`new MutationObserver(() => window.flown ||= [...document.querySelectorAll('.flight')].some(f => f.textContent.includes('worker')))
		.observe(document.body, { childList: true, subtree: true })`)
	must(t, a.Move(t.Context(), "worker", "a"))
	tab.await("window.flown")

	tab.visit(a, "agent?name=till")
	tab.press("Stop…")
	tab.press("Stop")
	tab.see("h1", "Agents")
	eventually(t, "till to be gone", func() bool { _, found := b.Lookup("till"); return !found })

	tab.visit(a, "node?name=b")
	tab.press("Drain…")
	tab.press("Drain")
	tab.see(".empty", "This node has left")
	eventually(t, "the queue to be on a", func() bool { q, _ := a.Lookup("jobs"); return q.Node == "a" })
}

func TestStepperAndRedriveOnAnotherNode(t *testing.T) {
	t.Parallel()
	a, b := startTwo(t, pair)
	tab := newTab(t)

	tab.visit(a, "node?name=b")
	tab.press("Hold…")
	tab.fill("[name=to]", "till")
	tab.press("Hold")
	tab.see(".card .note", "holding", "till")
	must(t, b.Send(t.Context(), "till", Add{10}))
	must(t, b.Send(t.Context(), "till", Add{100}))
	tab.see(".card", "Stepper", `{"N":10}`, `{"N":100}`)
	tab.press("Step")
	a.awaitTotal(t, "till", 11)
	tab.press("Release")
	a.awaitTotal(t, "till", 111)

	gates["redrive"].Store(false)
	must(t, b.Send(t.Context(), "jobs", Job{"redrive", "out of paper"}))
	must(t, b.Send(t.Context(), "till", Job{"redrive", "out of ink"}))
	tab.press("Dead letters")
	tab.see(".card", "Queue jobs", "out of paper")
	tab.see(".card", "Returned", "out of ink")
	gates["redrive"].Store(true)
	tab.press("Redrive all…")
	tab.press("Redrive")
	a.awaitTotal(t, "worker", 1)
	tab.await("!document.querySelector('main').textContent.includes('Queue jobs')")
	tab.press("Redrive these…")
	tab.press("Redrive")
	a.awaitTotal(t, "till", 112)
}

func TestConfigurationIsReviewedEditedAndRolledBack(t *testing.T) {
	t.Parallel()
	a, _ := startTwo(t, pair)
	tab := newTab(t, "status of 422", "status of 412")
	meanwhile := func(patch string) {
		_, err := a.Configuration("b").Edit(t.Context(), society.Edit{Op: society.Patch, Type: society.TypeQueue, Name: "jobs", Body: []byte(patch)})
		must(t, err)
	}

	tab.visit(a, "config?node=b")
	tab.press("jobs")
	tab.see("h2", "Queue jobs")
	tab.press("Edit…")
	tab.fill("[name=body]", "attempts: many")
	tab.press("Review")
	tab.see("dialog [role=alert]", "attempts")
	tab.fill("[name=body]", "attempts: 7")
	tab.press("Review")
	tab.see("dialog tr", "queue:jobs", "attempts", "1 7")
	tab.press("Apply")
	tab.see("main tr", "attempts7")

	tab.press("History")
	tab.see(".card", "current", "attempts", "1 7")
	tab.press("Roll back to this…")
	tab.press("Review")
	tab.see("dialog tr", "attempts", "7 1")
	meanwhile("attempts: 8")
	tab.press("Roll back")
	tab.see("dialog [role=alert]", "read it again")
	tab.press("Review")
	tab.press("Roll back")
	tab.see(".card", "current", "attempts", "8 1")

	tab.press("Society file")
	tab.see("h2", "All nodes as one file")
	tab.eval(`(e => { e.value = e.value.replace('attempts: 1', 'attempts: 4'); e.dispatchEvent(new Event('input')) })(document.querySelector('textarea'))`)
	tab.press("Show differences")
	tab.see(".card", "Node b", "attempts", "1 4")
	meanwhile("attempts: 2")
	tab.press("Apply…")
	tab.press("Apply")
	tab.see("dialog [role=alert]", "nothing was applied")
	tab.press("Cancel")
	tab.see(".card", "Node b", "attempts", "2 4")
	tab.press("Apply…")
	tab.press("Apply")
	tab.await("!document.querySelector('dialog')")
	tab.visit(a, "config?node=b&object=queue:jobs")
	tab.see("main tr", "attempts4")
}
