package society_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/society"
)

// place is one node's store, of any kind.
type place struct {
	kind string
	env  []string
	society.StoreOptions
}

var kinds = []string{"memory", "file", "sqlite", "postgres"}

func newPlace(t testing.TB, kind string) place {
	data := t.TempDir()
	p := place{kind: kind, env: []string{"ROVE_DATA=" + data, "ROVE_NAME=a"}}
	switch p.Folder = society.NodeFolder(data, "shop", "a"); kind {
	case "memory":
		p.Memory = new(society.Memory)
	case "postgres":
		p.env = append(p.env, "ROVE_STORE=sql", "ROVE_DATABASE="+pgtest.URL(t))
	case "sqlite":
		p.env = append(p.env, "ROVE_STORE=sql")
	}
	return p
}

func (p place) try(t testing.TB, file string) (*society.Store, error) {
	p.Society = "shop"
	st, _, err := open(t, p.StoreOptions, file, options(p.env...))
	return st, err
}

func (p place) open(t testing.TB, file string) *society.Store {
	t.Helper()
	st, err := p.try(t, file)
	check(t, err)
	return st
}

func (p place) exec(t *testing.T, statement string) {
	s := parse(t, "s.yaml", labelled, options(p.env...))
	db, err := sqldb.Open(t.Context(), sqldb.Source{URL: s.Database(), File: society.DatabaseFile(s.Data(), "shop"), Society: "shop"}, sqldb.Options{})
	check(t, err)
	_, err = db.Exec(t.Context(), db.Expand(statement))
	check(t, err)
	check(t, db.Close())
}

func eachKind(t *testing.T, kinds []string, test func(*testing.T, place)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, newPlace(t, kind)) })
	}
}

func TestEveryStoreKeepsEverything(t *testing.T) {
	file := labelled + "- {name: b, agents: [{name: theirs, kind: echo}]}"
	everything := func(st *society.Store) string {
		return fmt.Sprintf("%s\n%+v\n%+v", st.Export(), st.History(), get(t, st, society.TypeSociety, ""))
	}
	eachKind(t, kinds, func(t *testing.T, p place) {
		st := p.open(t, file)
		for _, line := range []string{
			"add agent theirs {kind: echo}", "add agent w {kind: echo, count: 70}", "add aspect trace", "add aspect audit", "remove agent w-3",
			`patch agent c {params: {Title: "\0 ü $${x}"}}`, "remove aspect trace", "add aspect trace", "add rule r {kind: echo}",
		} {
			edit(t, st, line)
			want := everything(st)
			check(t, st.Close())
			st = p.open(t, file)
			equal(t, "after "+line, everything(st), want)
		}
		_, err := st.Rollback(t.Context(), 5, society.Request{})
		check(t, err)
		apply(t, st, withAgents("{name: w, kind: counter, count: 2}", "{name: c, kind: echo}")+"  gossip: 127.0.0.1:7101")
		want := everything(st)
		check(t, st.Close())
		failsWith(t, st.Declare(society.Agent{Name: "late", Kind: "echo"}), "closed")
		equal(t, "with no file", everything(p.open(t, "")), want)
	})
}

// TestChild is the process that TestAKillLeavesAWholeVersion kills. Each of its
// edits gives all of its agents the version that the edit makes.
func TestChild(t *testing.T) {
	folder := os.Getenv("CHILD_FOLDER")
	if folder == "" {
		t.Skip("not a child")
	}
	st := place{env: os.Environ(), StoreOptions: society.StoreOptions{Folder: folder}}.open(t, crowd)
	for range 1000 {
		e := editOf(fmt.Sprintf("patch agent w {params: {Total: %d}}", st.Version()+1))
		e.Count = 200
		result, err := st.Edit(context.Background(), e)
		check(t, err)
		fmt.Println(result.Version)
	}
}

var crowd = withAgents("{name: w, kind: counter, count: 200, params: {Total: 1}}")

// killInWrite kills a child some way into an edit, and returns the last version that it acknowledged.
func killInWrite(t *testing.T, p place, round int) (acknowledged uint64) {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChild$")
	child.Env = append(append(os.Environ(), p.env...), "CHILD_FOLDER="+p.Folder)
	out, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	defer func() { _ = child.Wait() }()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		first := acknowledged == 0
		if acknowledged, err = strconv.ParseUint(lines.Text(), 10, 64); err != nil {
			t.Fatalf("the child says: %s", lines.Text())
		}
		if first {
			_, err := p.try(t, crowd)
			failsWith(t, err, "in use by another process")
			// Reading the folder passes the time, and ends early at the file store's draft.
			for range 150 * round {
				if files, _ := os.ReadDir(p.Folder); strings.HasSuffix(files[0].Name(), ".tmp") {
					break
				}
			}
			check(t, child.Process.Kill())
		}
	}
	return acknowledged
}

func TestAKillLeavesAWholeVersion(t *testing.T) {
	eachKind(t, kinds[1:], func(t *testing.T, p place) {
		for round := 1; round <= 3; round++ {
			acknowledged := killInWrite(t, p, round)
			st := p.open(t, crowd)
			version, agents := st.Version(), st.Node().Agents
			if version != acknowledged && version != acknowledged+1 || len(agents) != 200 {
				t.Fatalf("version %d with %d agents, after %d was acknowledged", version, len(agents), acknowledged)
			}
			for _, a := range agents {
				equal(t, a.Name, string(a.Params), fmt.Sprintf(`{"Total":%d}`, version))
			}
			check(t, st.Close())
		}
	})
}

func TestTheDatabaseHasOneWriterForANode(t *testing.T) {
	here := newPlace(t, "postgres")
	there := here
	there.Folder = t.TempDir()
	first := here.open(t, labelled)
	edit(t, first, "remove agent c")
	_, err := there.try(t, labelled)
	failsWith(t, err, "in use by another process")

	var second *society.Store
	for tries := 0; second == nil && tries < 5; tries++ { // a beat may come between
		here.exec(t, `UPDATE rove.config_nodes SET beat = beat - 60000`)
		second, err = there.try(t, labelled)
	}
	check(t, err)
	_, err = first.Edit(t.Context(), editOf("remove agent d"))
	failsWith(t, err, "opened again elsewhere")
	check(t, first.Close())
	check(t, second.Close())
	equal(t, "agents", declared(here.open(t, labelled)), "d:counter")
}

func TestUnreadableRowsAreRefused(t *testing.T) {
	eachKind(t, kinds[2:], func(t *testing.T, p place) {
		check(t, p.open(t, labelled).Close())
		p.exec(t, `UPDATE rove.config_entries SET entry = '{' WHERE id = 'agent:c'`)
		_, err := p.try(t, labelled)
		failsWith(t, err, "is damaged")
		p.exec(t, `UPDATE rove.config_nodes SET format = 2`)
		_, err = p.try(t, labelled)
		failsWith(t, err, "has format 2")
		p.exec(t, `DELETE FROM rove.config_nodes`)
		check(t, p.open(t, labelled).Close())
		equal(t, "afresh", p.open(t, labelled).Version(), 1)
	})
}

func TestChangingTheStoreLosesNoEdit(t *testing.T) {
	inDatabase := newPlace(t, "sqlite")
	inFile := inDatabase
	inFile.env = inFile.env[:2]
	st := inFile.open(t, labelled)
	edit(t, st, "remove agent c")
	check(t, st.Close())
	for range 2 {
		st = inDatabase.open(t, labelled)
		equal(t, "agents", declared(st), "d:counter")
		check(t, st.Close())
	}
	_, err := inFile.try(t, labelled)
	failsWith(t, err, "give --store sql")
}
