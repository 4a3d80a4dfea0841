package society_test

import (
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

func hear(t *testing.T, st *society.Store, nodes string) {
	t.Helper()
	follow(st).peers = parse(t, "peers.yaml", "society: shop\nnodes: "+nodes, options()).Nodes()
}

func refusedEdit(t *testing.T, st *society.Store, line string, class error, text string) {
	t.Helper()
	version := st.Version()
	_, err := st.Edit(t.Context(), editOf(line))
	isClass(t, err, class, text)
	equal(t, "the version after "+line, st.Version(), version)
}

func TestEditsOfRelays(t *testing.T) {
	dir := t.TempDir()
	st, _ := start(t, dir, wired)
	first := specs(st.Node())
	equal(t, "differences", listed(edit(t, st, "patch queue jobs {attempts: null}").Differences), `~ queue:jobs attempts: "${N:-3}" -> unset`)
	edit(t, st, "add route s {targets: [r]}")
	remove(t, st, "plain")
	edited := specs(st.Node())
	if !strings.Contains(edited, `jobs rove/queue {"durable":true} true`) || !strings.Contains(edited, "s rove/route") || strings.Contains(edited, "plain") {
		t.Errorf("after the edits:\n%s", edited)
	}
	st, _ = start(t, dir, wired)
	equal(t, "after a start", specs(st.Node()), edited)

	refusedEdit(t, st, "patch queue jobs {durable: null}", society.ErrInvalid, "remove the queue, and add it again")
	refusedEdit(t, st, "add queue w {}", society.ErrInvalid, "the name of queue:w is already that of agent:w")
	refusedEdit(t, st, "add agent r {kind: echo}", society.ErrInvalid, "already that of route:r")
	refusedEdit(t, st, "patch route r {targets: [s]}", society.ErrInvalid, "route:r -> route:s -> route:r")
	refusedEdit(t, st, "patch pipeline inner {stages: [{node: c}]}", society.ErrInvalid, `has no node "c"`)
	refusedEdit(t, st, "patch node - {labels: null}", society.ErrReferred, "queue:jobs requires it")
	failsWith(t, st.Declare(society.Agent{Name: "q", Kind: "rove/queue"}), "is built in")
	failsWith(t, st.Declare(society.Agent{Name: "r", Kind: "echo"}), "that of route:r")

	_, err := st.Rollback(t.Context(), 1, society.Request{})
	check(t, err)
	equal(t, "lines after a rollback", len(specs(st.Node())), len(first))
	refusedEdit(t, st, "patch limits - {message: 1KB}", society.ErrInvalid, `queue "plain": bytes: it could not move`)
	if export := string(st.Export()); !strings.Contains(export, `"queues":[{"name":"jobs","requires":{"zone":"x"},"durable":true,"attempts":"${N:-3}"},`) {
		t.Errorf("the export is %s", export)
	}
}

func TestAPatchReachesIntoARelaysLists(t *testing.T) {
	st, _ := start(t, "", wired)
	edit(t, st, "patch pipeline inner {stages: {0: {Stage: t, node: null}}}")
	equal(t, "pipeline", string(get(t, st, society.TypePipeline, "inner").Attributes), `{"name":"inner","stages":[{"stage":"t"}]}`)
	edit(t, st, "patch route r {targets: {0: null, 1: w}}")
	equal(t, "route", string(get(t, st, society.TypeRoute, "r").Attributes), `{"name":"r","restart":true,"targets":["w"]}`)
	for _, position := range []string{"1", "-1", "x"} {
		refusedEdit(t, st, "patch route r {targets: {"+position+": w}}", society.ErrInvalid, "targets has no item")
	}
}

func TestEditsSeeTheOtherNodes(t *testing.T) {
	st, _ := start(t, "", wired)
	refusedEdit(t, st, "remove pipeline inner", society.ErrReferred, "pipeline:outer of node b nests it")
	refusedEdit(t, st, "patch pipeline inner {stages: [{stage: first}]}", society.ErrInvalid, `pipeline "outer": stages.0.stage: it does not fit`)
	refusedEdit(t, st, "patch pipeline inner {to: r}", society.ErrInvalid, "pipeline:inner -> route:r -> pipeline:outer -> pipeline:inner")
	_, err := st.Remove("inner")
	isClass(t, err, society.ErrReferred, "nests it")

	// What a running node has counts, and not what the file gave it.
	hear(t, st, "[{name: b}, {name: c, routes: [{name: far, targets: [r]}]}]")
	edit(t, st, "patch pipeline inner {stages: [{node: c}]}")
	hear(t, st, "[{name: b}, {name: d, routes: [{name: far, targets: [r]}]}]")
	edit(t, st, "patch pipeline inner {to: w}") // although c has gone
	edit(t, st, "remove pipeline inner")
	refusedEdit(t, st, "patch route r {targets: [far]}", society.ErrInvalid, "route:r -> route:far -> route:r")

	// A file may turn the flow round, if it is for both nodes.
	const turned = "society: shop\nnodes:\n- {name: a, routes: [{name: r, targets: [far]}]}\n"
	_, err = st.Apply(t.Context(), "new.yaml", []byte(turned), society.Request{})
	failsWith(t, err, "circle")
	apply(t, st, turned+"- {name: c, routes: [{name: far}]}")

	hear(t, st, "[{name: c, queues: [{name: q}]}]")
	_, err = st.Apply(t.Context(), "new.yaml", []byte("society: shop\nnodes: [{name: a, queues: [{name: q, durable: true}]}, {name: c}]"), society.Request{})
	failsWith(t, err, "durable of queue:q cannot change")
}

func TestAChangedFileMeetsEditedRelays(t *testing.T) {
	dir := t.TempDir()
	const file = "society: shop\nnodes:\n- name: a\n"
	st, _ := start(t, dir, file)
	edit(t, st, "add agent x {kind: echo}")
	edit(t, st, "add route r {targets: [x]}")
	_, _, err := tryStart(t, dir, file+"  routes: [{name: x, targets: [r]}]")
	failsWith(t, err, "route:x -> route:r -> route:x")

	st, merged := start(t, dir, file+"  queues: [{name: x}]")
	equal(t, "conflicts", merged.Conflicts, []society.Conflict{{Object: "agent:x", Runtime: "declared", File: "declares queue:x"}})
	reload(t, st, file+"  queues: [{name: x, attempts: 2}]\n- {name: b, routes: [{name: r}]}")
	equal(t, "agents", specs(st.Node()), `x rove/queue {"attempts":2} false`)
}
