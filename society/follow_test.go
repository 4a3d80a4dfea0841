package society_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

// follower logs its calls, with the store's version at each.
type follower struct {
	st                *society.Store
	log               []string
	last              society.Change
	peers             []society.Node
	prepare, onCommit func() error
}

func follow(st *society.Store) *follower {
	nothing := func() error { return nil }
	f := &follower{st: st, prepare: nothing, onCommit: nothing}
	st.Follow(f)
	return f
}

func (f *follower) note(call string) { f.log = append(f.log, fmt.Sprint(call, "@", f.st.Version())) }

func (f *follower) Prepare(_ context.Context, c society.Change) (society.Prepared, error) {
	f.note("prepare")
	f.last = c
	return f, f.prepare()
}

func (f *follower) Survey(context.Context) ([]society.Node, error) { return f.peers, nil }

func (f *follower) Commit() error {
	f.note("commit")
	return f.onCommit()
}

func (f *follower) Abort() { f.note("abort") }

func (f *follower) saw(t *testing.T, want string) {
	t.Helper()
	equal(t, "calls", strings.Join(f.log, " "), want)
	f.log = nil
}

func TestTheNodeFollows(t *testing.T) {
	dir := t.TempDir()
	st, _ := start(t, dir, labelled)
	f := follow(st)
	edit(t, st, "add agent e {kind: echo}")
	f.saw(t, "prepare@1 commit@2")
	equal(t, "change", fmt.Sprint(len(f.last.Old.Agents), len(f.last.Next.Agents), f.last.Whole, f.last.Nodes == nil), "2 3 false true")

	edit(t, st, "patch agent e {}")
	remove(t, st, "e")
	f.saw(t, "")

	_, err := st.Rollback(t.Context(), 2, society.Request{DryRun: true})
	check(t, err)
	f.saw(t, "prepare@3 abort@3")
	equal(t, "rollback", fmt.Sprint(f.last.Whole, f.last.Nodes == nil), "true true")

	reload(t, st, strings.Replace(labelled, "7101", "7102", 1)+"- name: b\nondemand: [{prefix: p, kind: echo}]")
	f.saw(t, "prepare@3 commit@4")
	equal(t, "file", fmt.Sprintln(f.last.Whole, len(f.last.Nodes), len(f.last.OnDemand), f.last.Next.Gossip), "true 2 1 127.0.0.1:7101\n")

	busy := errors.New("the port is busy")
	f.onCommit = func() error { return errors.Join(st.Declare(society.Agent{Name: "late", Kind: "echo"}), busy) }
	result, err := st.Edit(t.Context(), editOf("add aspect trace"))
	isClass(t, err, society.ErrNotFollowed, "stored, but")
	f.saw(t, "prepare@4 commit@5")
	equal(t, "versions", fmt.Sprint(result.Version, st.Version()), "5 6")

	f.prepare = func() error { return busy }
	_, err = st.Edit(t.Context(), editOf("patch link tcp {listen: 'localhost:1'}"))
	isClass(t, err, society.ErrRefused, "busy")
	isClass(t, err, busy, "")
	f.saw(t, "prepare@6")

	f.prepare = func() error { return os.RemoveAll(dir) }
	_, err = st.Edit(t.Context(), editOf("remove aspect trace"))
	failsWith(t, err, "save ")
	f.saw(t, "prepare@6 abort@6")
}

func TestReadsDoNotWaitForAnEdit(t *testing.T) {
	st, _ := start(t, "", labelled)
	follow(st).prepare = func() error {
		equal(t, "reads", fmt.Sprint(len(st.Node().Agents), len(st.History()), len(st.Export()) > 0, get(t, st, society.TypeNode, "").Version), "2 1 true 1")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := st.Edit(ctx, editOf("remove agent d"))
		isClass(t, err, context.Canceled, "another edit")
		return nil
	}
	edit(t, st, "remove agent c")
}
