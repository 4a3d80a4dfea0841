package society_test

import (
	"os"
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

func TestExportStartsTheSameSociety(t *testing.T) {
	file, err := os.ReadFile(samples[0])
	check(t, err)
	opts := options("ROVE_SECRET=hush-and-long-enough")
	var stores []*society.Store
	for _, flags := range []society.Flags{{Name: "a"}, {Name: "b"}, {Name: "c", Join: []string{"127.0.0.1:7101"}, Labels: []string{"gpu=1"}}} {
		opts.Flags = flags
		text := string(file)
		if flags.Name == "c" {
			text = ""
		}
		st, _, err := open(t, society.StoreOptions{Society: "shop"}, text, opts)
		check(t, err)
		stores = append(stores, st)
	}
	edit(t, stores[0], "add rule cart/ {kind: counter, durable: true}")
	edit(t, stores[1], "remove link tcp")
	edit(t, stores[2], `add agent null {kind: counter, requires: {gpu: 1}, params: {Title: "a\nb: $${c}", Peers: [007, "1", no]}}`)
	var exports [][]byte
	var want []society.Node
	for _, st := range stores {
		exports, want = append(exports, st.Export()), append(want, st.Node())
	}
	want[2].Join = nil
	for _, format := range []society.Format{society.YAML, society.JSON} {
		joined, notes, err := society.JoinExports(exports, format)
		check(t, err)
		s := parse(t, "x."+string(format), string(joined), options("ROVE_SECRET=hush-and-long-enough"))
		equal(t, "nodes", withoutSources(s.Nodes()), withoutSources(want))
		equal(t, "rules", s.OnDemand(), stores[0].OnDemand())
		equal(t, "notes", notes, nil)
		dry, err := stores[0].Apply(t.Context(), "x."+string(format), joined, society.Request{DryRun: true})
		check(t, err)
		equal(t, "differences", dry.Differences, nil)
		if format == society.YAML && !strings.Contains(string(joined), "\n      - {name: worker, kind: echo, count: 2, restart: true}\n") {
			t.Errorf("the count is not on a line:\n%s", joined)
		}
	}
}

func TestJoinNotesWhatNeedsAttention(t *testing.T) {
	a, _ := start(t, "", "secret: hush-and-long-enough\nondemand: [{prefix: p, kind: echo}]\n"+withAgents("{name: w, kind: echo, count: 3}"))
	b, _, err := open(t, society.StoreOptions{}, "{society: shop, ondemand: [{prefix: q, kind: echo}], nodes: [{name: b, agents: [{name: w-2, kind: echo}]}]}", options())
	check(t, err)
	_, notes, err := society.JoinExports([][]byte{a.Export(), b.Export()}, society.YAML)
	check(t, err)
	equal(t, "notes", notes, []string{
		"nodes a and b differ in ondemand; the file has that of a", "nodes a and b both declare w-2; remove one",
		"secret is masked; set ROVE_SECRET when you start the file",
	})
	_, _, err = society.JoinExports([][]byte{[]byte("{}")}, society.JSON)
	failsWith(t, err, "not that of one node")
}
