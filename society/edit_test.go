package society_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/society"
)

// editOf reads "patch agent x {kind: echo}". A name of - is none.
func editOf(line string) society.Edit {
	words := append(strings.SplitN(line, " ", 4), "", "", "")
	return society.Edit{Op: society.Op(words[0]), Type: society.Type(words[1]), Name: strings.TrimPrefix(words[2], "-"), Body: []byte(words[3])}
}

func edit(t testing.TB, st *society.Store, line string) society.Result {
	t.Helper()
	result, err := st.Edit(t.Context(), editOf(line))
	check(t, err)
	return result
}

func listed(differences []society.Difference) string {
	var all []string
	for _, d := range differences {
		all = append(all, d.String())
	}
	return strings.Join(all, "\n")
}

func get(t *testing.T, st *society.Store, typ society.Type, name string) society.Object {
	t.Helper()
	o, err := st.Get(typ, name)
	check(t, err)
	return o
}

func isClass(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v; want %q, of the class %q", err, text, class)
	}
}

const labelled = `society: shop
nodes:
- name: a
  gossip: 127.0.0.1:7101
  labels: {zone: x}
  agents:
  - {name: c, kind: counter, params: {Total: 1, Tags: {k: v}}, requires: {zone: x}}
  - {name: d, kind: counter, durable: true}
`

func TestEdits(t *testing.T) {
	dir := t.TempDir()
	st, _ := start(t, dir, labelled, "WHO=you")
	for _, c := range [][2]string{
		{`add agent - {name: e, kind: echo}`, `+ agent:e {"kind":"echo"}`},
		{`add agent w {"kind": "echo", "count": 2}`, "+ agent:w-0 {\"kind\":\"echo\"}\n+ agent:w-1 {\"kind\":\"echo\"}"},
		{`patch agent c {PARAMS: {total: 2, Tags: {K: w}}}`, "~ agent:c params.Total: 1 -> 2\n~ agent:c params.Tags.K: unset -> \"w\""},
		{`patch agent c {params: {Tags: null, Title: "${WHO}"}, restart: yes}`, "~ agent:c params.Title: unset -> \"${WHO}\"\n" +
			"~ agent:c params.Tags.k: \"v\" -> unset\n~ agent:c params.Tags.K: \"w\" -> unset\n~ agent:c restart: unset -> true"},
		{`patch agent c {restart: "true"}`, ""},
		{`replace agent e {kind: counter}`, `~ agent:e kind: "echo" -> "counter"`},
		{`remove agent w-0`, "- agent:w-0"},
		{`add aspect statistics`, "+ aspect:statistics"},
		{`patch link tcp {timeout: 1s}`, `~ link:tcp timeout: unset -> "1s"`},
		{`patch node - {labels: {rack: 7}}`, `~ node:a labels.rack: unset -> "7"`},
		{`patch limits - {grace: 1s, move: 1s}`, "~ limits grace: unset -> \"1s\"\n~ limits move: unset -> \"1s\""},
		{`remove limits`, "~ limits grace: \"1s\" -> unset\n~ limits move: \"1s\" -> unset"},
		{`patch society-limits - {grace: 2s}`, `~ society-limits grace: unset -> "2s"`},
		{`add rule cart/ {kind: echo}`, `+ rule:cart/ {"kind":"echo"}`},
	} {
		equal(t, c[0], listed(edit(t, st, c[0]).Differences), c[1])
	}
	for _, file := range []string{labelled, ""} {
		st, _ = start(t, dir, file, "WHO=me")
		n := st.Node()
		equal(t, "agents", declared(st), `c:counter{"Total":2,"Title":"me"}+restart d:counter e:counter w-1:echo`)
		equal(t, "the rest", fmt.Sprintf("%v %v %s %s %d", n.Labels, n.Limits.Grace, n.Links[1], n.Aspects, len(st.OnDemand())),
			`map[rack:7 zone:x] 2s {tcp {"timeout":"1s"}} [{statistics }] 1`)
		equal(t, "version", st.Version(), 14)
	}
}

func TestEditsOfACount(t *testing.T) {
	st, _ := start(t, "", withAgents("{name: w, kind: counter, count: 3}"))
	counted := func(line string, count int) error {
		e := editOf(line)
		e.Count = count
		_, err := st.Edit(t.Context(), e)
		return err
	}
	edit(t, st, "patch agent w-1 {params: {Total: 1}}")
	check(t, counted("patch agent w {restart: true}", 3))
	equal(t, "agents", declared(st), `w-0:counter+restart w-1:counter{"Total":1}+restart w-2:counter+restart`)
	isClass(t, counted("remove agent w", 4), society.ErrNotFound, `"w-3"`)
	isClass(t, counted("add agent w {kind: echo}", 4), society.ErrExists, "agent:w-0")
	check(t, counted("remove agent w", 2))
	equal(t, "agents", declared(st), "w-2:counter+restart")
}

func TestRefusals(t *testing.T) {
	opts := options("ROVE_LIMITS_GRACE=9s", "ROVE_LISTEN=127.0.0.1:7102")
	opts.Flags.Labels, opts.Limits.Move = []string{"gpu=yes"}, time.Hour
	opts.OnDemand = []society.OnDemand{{Prefix: "own/", Kind: "echo"}}
	st, _, err := open(t, society.StoreOptions{}, labelled, opts)
	check(t, err)
	aliases := "a0: &a0 [x, x]\n"
	for i := 1; i < 19; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, c := range []struct {
		edit       string
		class      error
		path, text string
	}{
		{"patch agent cc {}", society.ErrNotFound, "", `node a has no agent "cc"`},
		{"remove aspect trace", society.ErrNotFound, "", "no aspect"},
		{"add agnet x", society.ErrNotFound, "", `did you mean "agent"?`},
		{"patch node b {}", society.ErrNotFound, "", `no node "b"`},
		{"add agent c {kind: echo}", society.ErrExists, "", "agent:c exists"},
		{"patch node - {labels: {zone: null}}", society.ErrReferred, "", "agent:c requires it"},
		{"patch node - {labels: {zone: y}}", society.ErrReferred, "", "agent:c requires it"},
		{"add agent x {}", society.ErrInvalid, "kind", "has no kind"},
		{"add agent - {kind: echo}", society.ErrInvalid, "name", "has no name"},
		{"add agent @x {kind: echo}", society.ErrInvalid, "name", "kept for nodes"},
		{"add agent x {kind: ecko}", society.ErrInvalid, "kind", `did you mean "echo"?`},
		{"add agent x {kind: echo, kind: echo}", society.ErrInvalid, "", "already given"},
		{"add agent x [1]", society.ErrInvalid, "", "holds a list"},
		{"add agent x {kind: echo, count: 1000000}", society.ErrInvalid, "count", "more than 1000000 agents"},
		{"add agent x " + strings.Repeat(" ", 1<<20+1), society.ErrInvalid, "", "larger than 1 MiB"},
		{"add agent x " + aliases, society.ErrInvalid, "", "beyond 32 MiB"},
		{"patch agent c {params: {Peers: [a, [b]]}}", society.ErrInvalid, "params.Peers.1", "single value"},
		{"patch agent c {params: {Title: '${NONE}'}}", society.ErrInvalid, "params.Title", "NONE is not set"},
		{"patch agent c {kind: echo, params: {Tags: null}}", society.ErrInvalid, "params.Total", "takes no parameters"},
		{"patch agent c {requires: {disk: ssd}}", society.ErrInvalid, "requires.disk", "lacks"},
		{"patch agent c {name: z}", society.ErrInvalid, "name", "cannot be renamed"},
		{"patch agent c {count: 2}", society.ErrInvalid, "count", "agents of their own"},
		{"patch agent c {durable: true}", society.ErrInvalid, "durable", "cannot change"},
		{"replace agent d {kind: counter}", society.ErrInvalid, "durable", "cannot change"},
		{"patch node - {gossip: 'h:1'}", society.ErrInvalid, "gossip", "cannot change while the node runs"},
		{"patch node - {agents: []}", society.ErrInvalid, "agents", "objects of their own"},
		{"patch society - {secret: x}", society.ErrInvalid, "", "cannot change"},
		{"remove link loopback", society.ErrInvalid, "", "cannot be removed"},
		{"remove link tcp", society.ErrInvalid, "", "ROVE_LISTEN"},
		{"add link udp", society.ErrInvalid, "type", "unknown link type"},
		{"patch link tcp {advertise: '127.0.0.1:7101'}", society.ErrInvalid, "advertise", "already taken"},
		{"patch link tcp {listen: 'h:1'}", society.ErrInvalid, "listen", "set by ROVE_LISTEN"},
		{"patch limits - {grace: 1s}", society.ErrInvalid, "grace", "set by ROVE_LIMITS_GRACE"},
		{"patch limits - {move: 1s}", society.ErrInvalid, "move", "set by the program"},
		{"patch limits - {drain: 1}", society.ErrInvalid, "drain", "has no unit"},
		{"patch node - {labels: {gpu: no}}", society.ErrInvalid, "labels.gpu", "set by --label"},
		{"add rule own/ {kind: echo}", society.ErrInvalid, "", "set by the program"},
	} {
		_, err := st.Edit(t.Context(), editOf(c.edit))
		isClass(t, err, c.class, c.text)
		if faults, ok := errors.AsType[society.Faults](err); ok && (len(faults) != 1 || faults[0].Path() != c.path) {
			t.Errorf("%.60s: got %#v; want one fault, at %q", c.edit, faults, c.path)
		}
	}
	equal(t, "version", st.Version(), 1)
	equal(t, "in force", get(t, st, society.TypeLimits, "").InForce["grace"], society.InForce{Value: "9s", Source: "ROVE_LIMITS_GRACE"})
}

func TestVersions(t *testing.T) {
	opts := options("ROVE_NAME=a")
	opts.Catalog.Endpoints = nil // which are shown without being stored
	st, _, err := open(t, society.StoreOptions{}, labelled, opts)
	check(t, err)
	ifVersion := func(line string, version uint64) error {
		e := editOf(line)
		e.IfVersion = version
		_, err := st.Edit(t.Context(), e)
		return err
	}
	result := edit(t, st, "add agent e {kind: echo}")
	equal(t, "result", fmt.Sprint(result.Version, result.Created, result.Object.Version), "2 true 2")
	check(t, ifVersion("patch agent c {restart: true}", 1))
	isClass(t, ifVersion("patch agent c {restart: false}", 1), society.ErrStale, "agent:c is at version 3, not 1")
	isClass(t, ifVersion("add agent f {kind: echo}", 2), society.ErrStale, "the node is at version 3")
	isClass(t, ifVersion("replace agent f {kind: echo}", 2), society.ErrStale, "is gone")
	check(t, ifVersion("remove agent e", 2))

	var ids []string
	root := get(t, st, society.TypeSociety, "")
	for _, o := range append(root.Children, root.Children[1].Children...) {
		ids = append(ids, fmt.Sprint(o.ID, "@", o.Version))
	}
	equal(t, "tree", strings.Join(ids, " "), "society-limits@1 node:a@4 limits@1 link:loopback@1 link:tcp@1 agent:c@3 agent:d@1")
	for _, o := range append(root.Children, root.Children[1].Children...) {
		equal(t, "writing back "+o.ID, edit(t, st, fmt.Sprintf("replace %s -%s %s", o.Type, o.Name, o.Attributes)).Version, 4)
	}
}

// FuzzEdit holds that an edit is refused with a class, or leaves a tree that survives a restart and an export.
func FuzzEdit(f *testing.F) {
	for _, line := range []string{
		"add agent x {kind: counter, count: 2, params: {Title: $$, Tags: {<<: {a: 1}, '<<': ~}}}", "patch node - {labels: {a: null, b: 1e3}}",
		"patch link tcp {timeout: 1s}", "add aspect audit {token: '${T}', peers: [{key: '${T}'}]}", "replace rule r {kind: echo}",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		where := society.StoreOptions{Memory: new(society.Memory)}
		st, _, err := open(t, where, labelled, options("T=hush"))
		check(t, err)
		if _, err := st.Edit(t.Context(), editOf(line)); err != nil {
			if !errors.Is(err, society.ErrInvalid) && !errors.Is(err, society.ErrNotFound) && !errors.Is(err, society.ErrExists) && !errors.Is(err, society.ErrReferred) {
				t.Fatalf("it has no class: %v", err)
			}
			return
		}
		again, _, err := open(t, where, labelled, options("T=hush"))
		check(t, err)
		equal(t, "export after a restart", string(again.Export()), string(st.Export()))
		file, _, err := society.JoinExports([][]byte{st.Export()}, society.YAML)
		check(t, err)
		result, err := again.Apply(t.Context(), "x.yaml", file, society.Request{DryRun: true})
		check(t, err)
		equal(t, "differences from\n"+string(file), listed(result.Differences), "")
	})
}
