package society_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/society"
)

func apply(t testing.TB, st *society.Store, text string) society.Result {
	t.Helper()
	result, err := st.Apply(t.Context(), "new.yaml", []byte(text), society.Request{})
	check(t, err)
	return result
}

func reload(t *testing.T, st *society.Store, text string) society.Result {
	t.Helper()
	result, err := st.Reload(t.Context(), []byte(text), society.Request{})
	check(t, err)
	return result
}

func aspects(st *society.Store) (types []string) {
	for _, a := range st.Node().Aspects {
		types = append(types, a.Type)
	}
	return types
}

func TestApplyOutlastsTheOldFile(t *testing.T) {
	const old = `{society: shop, nodes: [{name: a, aspects: [{type: trace}, {type: audit}], agents: [{name: x, kind: echo}]},
 {name: b, agents: [{name: y, kind: echo}]}]}`
	const next = `{society: shop, limits: {grace: 1s, move: 1s}, ondemand: [{prefix: p, kind: echo}],
 nodes: [{name: a, admin: "localhost:1", aspects: [{type: audit}, {type: trace}], agents: [{name: y, kind: echo}]}, {name: b}]}`
	dir := t.TempDir()
	st, _ := start(t, dir, old, "ROVE_LIMITS_MOVE=1h")
	edit(t, st, "add agent z {kind: echo}")
	dry, err := st.Apply(t.Context(), "new.yaml", []byte(next), society.Request{DryRun: true})
	check(t, err)
	equal(t, "after a dry run", fmt.Sprint(dry.Version, st.Version(), declared(st)), "2 2x:echo z:echo")
	equal(t, "differences", listed(dry.Differences), `~ node:a admin: unset -> "localhost:1" (at the next start)
~ society-limits grace: unset -> "1s"
~ society-limits move: unset -> "1s" (overridden by ROVE_LIMITS_MOVE)
+ rule:p {"kind":"echo"}
+ agent:y {"kind":"echo"}
- agent:x
- agent:z
~ aspects order: ["trace","audit"] -> ["audit","trace"]`)
	equal(t, "the real thing", apply(t, st, next).Differences, dry.Differences)
	equal(t, "again", apply(t, st, next), society.Result{Version: 3})
	equal(t, "admin", st.Node().Admin+get(t, st, society.TypeNode, "").InForce["admin"].Source, "until the next start")

	st, merged := start(t, dir, old)
	equal(t, "merge", merged, society.Result{Version: 3})
	n := st.Node()
	equal(t, "node", fmt.Sprintln(declared(st), n.Admin, n.Limits.Grace, aspects(st), len(st.OnDemand())), "y:echo localhost:1 1s [audit trace] 1\n")
}

func TestBadFilesChangeNothing(t *testing.T) {
	st, _ := start(t, "", labelled)
	for text, want := range map[string]string{
		"":                 "holds nothing",
		labelled[:90]:      "s.yaml:7",
		labelled + "  - {": "not valid YAML",
		strings.Replace(labelled, ", durable: true", "", 1): "s.yaml:8: durable of agent:d cannot change",
	} {
		_, err := st.Apply(t.Context(), "s.yaml", []byte(text), society.Request{})
		isClass(t, err, society.ErrInvalid, want)
		_, err = st.Reload(t.Context(), []byte(text), society.Request{})
		isClass(t, err, society.ErrInvalid, want)
	}
	_, err := st.Apply(t.Context(), "s.yaml", []byte(labelled), society.Request{IfVersion: 7})
	isClass(t, err, society.ErrStale, "not 7")
	equal(t, "version", st.Version(), 1)
}

func TestWhatOnlyAStartReads(t *testing.T) {
	st, _ := start(t, "", "secret: hush-1-and-long-enough\n"+labelled)
	next := "secret: hush-2-and-long-enough\nstore: sql\ndatabase: postgres://u:hush@h/d\n" + strings.Replace(labelled, "shop", "mall", 1)
	_, err := st.Apply(t.Context(), "s.yaml", []byte(next), society.Request{})
	refused(t, err, "s.yaml:1: secret is not the running node's", "s.yaml:2: store", "s.yaml:3: database", "s.yaml:4: society")
	equal(t, "reload", listed(reload(t, st, next).Differences), `~ society society: "shop" -> "mall" (at the next start)
~ society secret: "********" -> "********" (at the next start)
~ society database: unset -> "postgres://u:********@h/d" (at the next start)
~ society store: "file" -> "sql" (at the next start)`)
	equal(t, "the mask", apply(t, st, "secret: '********'\n"+labelled).Differences, nil)
}

func TestReloadMergesAsAStartDoes(t *testing.T) {
	dir := t.TempDir()
	start(t, dir, labelled)
	st, _ := start(t, dir, labelled)
	edit(t, st, "patch node - {labels: {rack: 7}}")
	edit(t, st, "add agent e {kind: echo, requires: {rack: 7}}")
	edit(t, st, "patch agent c {params: {Total: 9}}")
	next := strings.NewReplacer("Total: 1, Tags: {k: v}", "Total: 2", "labels: {", "labels: {gpu: y, ").Replace(labelled)
	result := reload(t, st, next)
	equal(t, "conflicts", fmt.Sprint(result.Conflicts), `[params of agent:c: the file ({"Total":2}) overrides a runtime edit ({"Total":9,"Tags":{"k":"v"}})]`)
	equal(t, "labels", st.Node().Labels, map[string]string{"gpu": "y", "rack": "7", "zone": "x"})

	edit(t, st, "patch agent c {params: {Total: 3}}")
	equal(t, "the same file again", reload(t, st, next), society.Result{Version: 6})
	st, result = start(t, dir, next)
	equal(t, "the next start", fmt.Sprint(result.Version, declared(st)), `6c:counter{"Total":3} d:counter e:echo`)
}

func TestAFileThatLacksTheNode(t *testing.T) {
	st, _ := start(t, "", withAgents("{name: x, kind: echo}", "{name: y, kind: echo}"), "ROVE_JOIN=127.0.0.1:1")
	const other = "society: shop\nlimits: {grace: 1s}\nnodes: [{name: b, agents: [{name: y, kind: echo}]}]"
	_, err := st.Reload(t.Context(), []byte(other), society.Request{})
	isClass(t, err, society.ErrInvalid, `no longer has node "a"`)
	equal(t, "unlisted", apply(t, st, other).Unlisted, true)
	equal(t, "unnamed", apply(t, st, strings.Replace(other, "name: b, ", "", 1)).Unlisted, true)
	equal(t, "node", fmt.Sprint(declared(st), st.Node().Limits.Grace), "x:echo1s")
}

func TestHistoryAndRollback(t *testing.T) {
	dir := t.TempDir()
	st, _ := start(t, dir, labelled, "WHO=you")
	exports := map[uint64]string{1: string(st.Export())}
	for _, line := range []string{
		"add aspect trace", "add aspect audit {token: '${WHO}'}", "patch agent c {params: {Title: '${WHO}'}}",
		"remove aspect trace", "add aspect trace", "patch limits - {grace: 1s}", "remove agent d", "remove link tcp",
	} {
		version := edit(t, st, line).Version
		exports[version] = string(st.Export())
	}
	declare(t, st, society.Agent{Name: "c", Kind: "counter", Params: []byte(`{"Total":1,"Tags":{"k":"v"},"Title":"you"}`), Requires: map[string]string{"zone": "x"}})
	remove(t, st, "c")
	st, _ = start(t, dir, labelled, "WHO=me")
	history := st.History()
	last := history[len(history)-1]
	equal(t, "history", fmt.Sprintln(len(history), history[0].Cause, history[1].Cause, last.Cause, listed(last.Differences)), "10 first start add aspect:trace stop c - agent:c\n")
	equal(t, "dated", time.Since(last.Time) < time.Hour, true)
	for _, version := range []uint64{4, 9, 6, 3, 1, 4} {
		before := st.Version()
		result, err := st.Rollback(t.Context(), version, society.Request{})
		check(t, err)
		equal(t, "version", result.Version, before+1)
		dry, err := st.Apply(t.Context(), "x.json", []byte(exports[version]), society.Request{DryRun: true})
		check(t, err)
		equal(t, fmt.Sprint("differences from version ", version), listed(dry.Differences), "")
	}
	equal(t, "expanded again", strings.Contains(declared(st), `"Title":"me"`), true)
}

func TestHistoryIsBounded(t *testing.T) {
	st, _ := start(t, "", labelled)
	for i := range 120 {
		edit(t, st, fmt.Sprintf("patch agent d {params: {Total: %d}}", i))
	}
	equal(t, "versions", len(st.History()), 100)
	_, err := st.Rollback(t.Context(), 20, society.Request{})
	isClass(t, err, society.ErrNotFound, "from 21 to 121")
	for i := range 6 {
		edit(t, st, fmt.Sprintf(`patch agent d {"params": {"Title": "%d%s"}}`, i, strings.Repeat("x", 1<<20-99)))
	}
	equal(t, "heavy versions", len(st.History()), 3)
}
