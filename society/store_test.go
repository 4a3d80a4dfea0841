package society_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rove-agents/rove/society"
)

// running has the store that is open in each folder.
var running sync.Map

// start opens the store in dir as a node does, after closing the last. An empty text means no file.
func start(t testing.TB, dir, text string, env ...string) (*society.Store, society.Result) {
	t.Helper()
	st, merge, err := tryStart(t, dir, text, env...)
	if err != nil {
		t.Fatal(err)
	}
	return st, merge
}

func tryStart(t testing.TB, dir, text string, env ...string) (*society.Store, society.Result, error) {
	if last, ok := running.LoadAndDelete(dir); ok {
		check(t, last.(*society.Store).Close())
	}
	st, result, err := open(t, society.StoreOptions{Folder: dir}, text, options(append([]string{"ROVE_NAME=a"}, env...)...))
	if err == nil && dir != "" {
		running.Store(dir, st)
	}
	return st, result, err
}

func open(t testing.TB, where society.StoreOptions, text string, opts society.Options) (*society.Store, society.Result, error) {
	s, err := society.Load("", opts)
	if text != "" {
		s, err = society.Parse("s.yaml", []byte(text), opts)
	}
	if err != nil {
		return nil, society.Result{}, err
	}
	st, result, err := society.Open(t.Context(), s, where)
	if err == nil {
		t.Cleanup(func() { check(t, st.Close()) })
	}
	return st, result, err
}

func declared(st *society.Store) string {
	var agents []string
	for _, a := range st.Node().Agents {
		text := a.Name + ":" + a.Kind + string(a.Params)
		if a.Restart {
			text += "+restart"
		}
		agents = append(agents, text)
	}
	return strings.Join(agents, " ")
}

func declare(t *testing.T, st *society.Store, a society.Agent) {
	t.Helper()
	if err := st.Declare(a); err != nil {
		t.Fatal(err)
	}
}

func remove(t *testing.T, st *society.Store, name string) {
	t.Helper()
	if was, err := st.Remove(name); !was || err != nil {
		t.Fatalf("remove %s: %v, %v", name, was, err)
	}
}

func TestEditsOutliveTheProcess(t *testing.T) {
	dir := society.NodeFolder(t.TempDir(), "shop", "a")
	file := withAgents("{name: w, kind: echo, count: 3}")
	st, _ := start(t, dir, file)
	remove(t, st, "w-1")
	declare(t, st, society.Agent{Name: "${x}", Kind: "counter", Params: []byte(`{"Title": "${HOME} $$"}`), Restart: true})
	for _, text := range []string{file, "", file} {
		st, merge := start(t, dir, text)
		equal(t, "agents", declared(st), `w-0:echo w-2:echo ${x}:counter{"Title":"${HOME} $$"}+restart`)
		equal(t, "merge", merge, society.Result{Version: 3})
		equal(t, "links", len(st.Node().Links), 2)
	}
}

func TestSecretsAndOverridesAreNotStored(t *testing.T) {
	dir := t.TempDir()
	file := "secret: hush-file-and-long-enough\n" + withAgents("{name: c, kind: counter, params: {Title: '${TOKEN}'}}")
	st, _ := start(t, dir, file, "TOKEN=hush-token", "ROVE_ADMIN=hush-host:1", "ROVE_LISTEN=hush-host:2")
	equal(t, "admin", st.Node().Admin, "hush-host:1")
	data, err := os.ReadFile(filepath.Join(dir, "config.json"))
	if err != nil || strings.Contains(string(data), "hush") {
		t.Errorf("stored %s, error %v", data, err)
	}
	for _, text := range []string{file, ""} {
		st, _ = start(t, dir, text, "TOKEN=new")
		equal(t, "after a restart", declared(st)+st.Node().Admin, `c:counter{"Title":"new"}`)
	}
	_, _, err = tryStart(t, dir, "")
	failsWith(t, err, "the variable TOKEN is not set")
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a")
	st, _ := start(t, dir, withAgents("{name: x, kind: echo}"))
	for want, a := range map[string]society.Agent{
		`did you mean "echo"?`: {Name: "y", Kind: "ecko"},
		"has no name":          {Kind: "echo"},
		"has no unit":          {Name: "y", Kind: "counter", Params: []byte(`{"Every": 30}`)},
		"not valid JSON":       {Name: "y", Kind: "counter", Params: []byte(`{`)},
		"requires the label":   {Name: "y", Kind: "echo", Requires: map[string]string{"gpu": "yes"}},
	} {
		failsWith(t, st.Declare(a), want)
	}
	if was, err := st.Remove("nobody"); was || err != nil {
		t.Errorf("removing an unknown agent gave %v, %v", was, err)
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	failsWith(t, st.Declare(society.Agent{Name: "y", Kind: "echo"}), "save ")
	_, err := st.Remove("x")
	failsWith(t, err, "save ")
	equal(t, "agents", declared(st), "x:echo")
}

func TestUnreadableStoreIsRefusedAndKept(t *testing.T) {
	const (
		others = `{"id": "limits", "type": "limits"}, {"id": "society", "type": "society"}, {"id": "society-limits", "type": "society-limits"}`
		b      = `[{"id": "node:b", "type": "node"}, ` + others + `]`
		head   = `{"format": 1, "version": 1, `
	)
	for content, want := range map[string]string{
		`{"format": 2, "version": "x"}`:    "has format 2, and this build reads up to 1",
		head + `"tr`:                       "is damaged",
		`{}`:                               "it has no format",
		head + `"tree": [5]}`:              "unknown type",
		head + `"tree": [` + others + `]}`: "0 objects of type node",
		head + `"tree": [` + others + `,` + others + `]}`: "has limits again",
		head + `"tree": ` + b + `, "file": ` + b + `}`:    `belongs to node "b"`,
	} {
		path := filepath.Join(t.TempDir(), "config.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := tryStart(t, filepath.Dir(path), withAgents())
		failsWith(t, err, want)
		after, _ := os.ReadFile(path)
		equal(t, "content", string(after), content)
	}
}

func TestConcurrentEdits(t *testing.T) {
	memory, _ := start(t, "", withAgents())
	dir := t.TempDir()
	disk, _ := start(t, dir, withAgents())
	var wg sync.WaitGroup
	for i := range 16 {
		for _, st := range []*society.Store{memory, disk} {
			wg.Go(func() {
				name := fmt.Sprint("w", i)
				if err := st.Declare(society.Agent{Name: name, Kind: "echo"}); err != nil || !strings.Contains(declared(st), name+":") {
					t.Errorf("%s is missing; error %v", name, err)
				}
			})
		}
	}
	wg.Wait()
	disk, _ = start(t, dir, withAgents())
	equal(t, "agents", []int{len(memory.Node().Agents), len(disk.Node().Agents)}, []int{16, 16})
}
