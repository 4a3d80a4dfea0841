package filewatch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rove-agents/rove/society"
)

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T, text string) *society.Store {
	kinds := map[string]reflect.Type{"counter": reflect.TypeFor[struct{ Total int }]()}
	s, err := society.Parse("s.yaml", []byte(text), society.Options{Catalog: society.Catalog{Kinds: kinds}})
	check(t, err)
	st, _, err := society.Open(t.Context(), s, society.StoreOptions{})
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return st
}

// watchedVersion has two agents that agree. Its first half is a valid file too.
func watchedVersion(n int) (first, second string) {
	const agent = "  - {name: %s, kind: counter, params: {Total: %d}}\n"
	return "society: shop\nnodes:\n- name: a\n  agents:\n" + fmt.Sprintf(agent, "x", n), fmt.Sprintf(agent, "y", n)
}

func seesWriters(t *testing.T, path string) bool {
	f, err := os.Create(path)
	check(t, err)
	_, err = f.WriteString("a")
	check(t, err)
	_, err = readFinished(path)
	check(t, f.Close())
	return runtime.GOOS == "linux" && errors.Is(err, errUnfinished)
}

func TestReadersSeeWholeVersions(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "s.yaml")
	halves := seesWriters(t, path)
	t.Log("half-written files are tried:", halves)
	first, second := watchedVersion(0)
	st := openStore(t, first+second)
	poll := func() error {
		data, err := readFinished(path)
		if err == nil {
			_, err = st.Reload(t.Context(), data, society.Request{})
		}
		return err
	}
	unfinished := func() {
		t.Helper()
		if err := poll(); !errors.Is(err, errUnfinished) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want that %s is unfinished", err, path)
		}
	}
	var done atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	for range 2 {
		readers.Go(func() {
			for ; !done.Load(); runtime.Gosched() {
				if agents := st.Node().Agents; len(agents) != 2 || string(agents[0].Params) != string(agents[1].Params) {
					t.Errorf("a reader saw %+v", agents)
					return
				}
			}
		})
	}
	for n := 1; n <= 1000; n++ {
		first, second := watchedVersion(n)
		if n%3 == 0 && runtime.GOOS != "windows" {
			target := filepath.Join(dir, fmt.Sprint(n))
			check(t, errors.Join(os.WriteFile(target, []byte(first+second), 0o600), os.Symlink(target, path+".new"), os.Rename(path+".new", path)))
		} else {
			check(t, os.WriteFile(path, nil, 0o600))
			unfinished()
			f, err := os.Create(path)
			check(t, err)
			if _, err = f.WriteString(first); halves {
				unfinished()
			}
			_, rest := f.WriteString(second)
			check(t, errors.Join(err, rest, f.Close()))
		}
		check(t, poll())
	}
	if got := st.Version(); got != 1001 {
		t.Errorf("the version is %d, want 1001", got)
	}
}

func TestAWriterMayMeetAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	halves := seesWriters(t, path)
	first, second := watchedVersion(0)
	check(t, os.WriteFile(path, []byte(first+second), 0o600))
	var done atomic.Bool
	var reader sync.WaitGroup
	defer reader.Wait()
	defer done.Store(true)
	reader.Go(func() {
		for ; !done.Load(); runtime.Gosched() {
			if data, err := readFinished(path); err == nil && halves && string(data) != first+second {
				t.Errorf("read %q", data)
			}
		}
	})
	for range 200 {
		f, err := os.Create(path)
		check(t, err)
		_, err = f.WriteString(first)
		_, rest := f.WriteString(second)
		check(t, errors.Join(err, rest, f.Close()))
	}
}
