package society_test

import (
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

func TestMerge(t *testing.T) {
	const (
		c1  = "{name: c, kind: counter, params: {Total: 1}}"
		c2  = "{name: c, kind: counter, params: {Total: 2}}"
		onB = "- name: b\n  agents: [{name: c, kind: echo}]\n"
	)
	c9 := &society.Agent{Name: "c", Kind: "counter", Params: []byte(`{"Total":9}`)}
	for name, c := range map[string]struct {
		before, after              string
		remove                     string
		declare                    *society.Agent
		agents, removed, conflicts string
	}{
		"the file changes alone": {
			before: withAgents(c1, "{name: w, kind: echo, count: 2}"), after: withAgents("{name: w, kind: echo, count: 1}", c2),
			agents: `w-0:echo c:counter{"Total":2}`, removed: "w-1",
		},
		"a count grows round a removed member": {
			before: withAgents("{name: w, kind: echo, count: 2}"), remove: "w-0", after: withAgents("{name: w, kind: echo, count: 3}"),
			agents: "w-1:echo w-2:echo",
		},
		"reordered keys are no change": {
			before: withAgents("{name: c, kind: counter, params: {Total: 1, Title: x}}"), remove: "c",
			after: withAgents("{KIND: counter, name: c, params: {Title: 'x', Total: 1}}"),
		},
		"each touches its own attribute": {
			before: withAgents(c1), declare: c9, after: withAgents("{name: c, kind: counter, params: {Total: 1}, restart: true}"),
			agents: `c:counter{"Total":9}+restart`,
		},
		"both touch one attribute": {
			before: withAgents(c1), declare: c9, after: withAgents(c2),
			agents: `c:counter{"Total":2}`, conflicts: `params of agent:c: the file ({"Total":2}) overrides a runtime edit ({"Total":9})`,
		},
		"both add the same": {
			before: withAgents(), declare: c9, after: withAgents("{name: c, kind: counter, params: {Total: 9}}"),
			agents: `c:counter{"Total":9}`,
		},
		"params do not cross to another kind": {
			before: withAgents(c1), declare: c9, after: withAgents("{name: c, kind: echo}"),
			agents: "c:echo", conflicts: `params of agent:c: the file (unset) overrides a runtime edit ({"Total":9})`,
		},
		"a kind does not take another's params": {
			before: withAgents("{name: c, kind: counter}"), declare: &society.Agent{Name: "c", Kind: "echo"}, after: withAgents(c2),
			agents: `c:counter{"Total":2}`, conflicts: `kind of agent:c: the file ("counter") overrides a runtime edit ("echo")`,
		},
		"the file changes a removed agent": {
			before: withAgents(c1), remove: "c", after: withAgents(c2),
			agents: `c:counter{"Total":2}`, conflicts: "agent:c: the file (changed) overrides a runtime edit (removed)",
		},
		"the file removes a changed agent": {
			before: withAgents(c1), declare: c9, after: withAgents(),
			removed: "c", conflicts: "agent:c: the file (removed) overrides a runtime edit (changed)",
		},
		"the file gives the name to another node": {
			before: withAgents(), declare: c9, after: withAgents() + onB,
			removed: "c", conflicts: "agent:c: the file (declared on node b) overrides a runtime edit (declared here)",
		},
		"a name taken over from another node stays": {
			before: withAgents() + onB, declare: c9, after: withAgents() + onB,
			agents: `c:counter{"Total":9}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			st, _ := start(t, dir, c.before)
			if c.remove != "" {
				remove(t, st, c.remove)
			}
			if c.declare != nil {
				declare(t, st, *c.declare)
			}
			st, merge := start(t, dir, c.after)
			var conflicts, removed []string
			for _, d := range merge.Differences {
				if d.Attribute == "" && d.New == nil {
					removed = append(removed, strings.TrimPrefix(d.Object, "agent:"))
				}
			}
			version := merge.Version
			for _, conflict := range merge.Conflicts {
				conflicts = append(conflicts, conflict.String())
			}
			equal(t, "agents", declared(st), c.agents)
			equal(t, "removed", strings.Join(removed, " "), c.removed)
			equal(t, "conflicts", strings.Join(conflicts, "\n"), c.conflicts)

			st, merge = start(t, dir, c.after)
			equal(t, "agents at the next start", declared(st), c.agents)
			equal(t, "merge at the next start", merge, society.Result{Version: version})
		})
	}
}

func TestMergeFollowsTheNodesOwnSettings(t *testing.T) {
	dir := t.TempDir()
	start(t, dir, withAgents()+"  admin: localhost:1\n  limits: {grace: 1s}\n  aspects: [{type: statistics}]\n")
	after := withAgents() + "  gossip: localhost:2\n  links: [{type: tcp, timeout: 1s}]\n"
	st, _ := start(t, dir, after)
	equal(t, "node", st.Node(), self(t, parse(t, "s.yaml", after, options("ROVE_NAME=a"))))
}
