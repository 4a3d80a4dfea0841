package society_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rove-agents/rove/society"
)

// watchedVersion has two agents that agree. Its first half is a valid file too.
func watchedVersion(n int) (first, second string) {
	const agent = "{name: %s, kind: counter, params: {Total: %d}}"
	return withAgents(fmt.Sprintf(agent, "x", n)), "  - " + fmt.Sprintf(agent, "y", n) + "\n"
}

func seesWriters(t *testing.T, path string) bool {
	f, err := os.Create(path)
	check(t, err)
	_, err = f.WriteString("a")
	check(t, err)
	_, err = society.ReadFinished(path)
	check(t, f.Close())
	return runtime.GOOS == "linux" && errors.Is(err, society.ErrUnfinished)
}

func TestReadersSeeWholeVersions(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "s.yaml")
	halves := seesWriters(t, path)
	t.Log("half-written files are tried:", halves)
	first, second := watchedVersion(0)
	st, _ := start(t, "", first+second)
	poll := func() error {
		data, err := society.ReadFinished(path)
		if err == nil {
			reload(t, st, string(data))
		}
		return err
	}
	var done atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	for range 2 {
		readers.Go(func() {
			for ; !done.Load(); runtime.Gosched() {
				if x, y, _ := strings.Cut(declared(st), " "); x[1:] != strings.TrimPrefix(y, "y") {
					t.Errorf("a reader saw %s %s", x, y)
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
			isClass(t, poll(), society.ErrUnfinished, path)
			f, err := os.Create(path)
			check(t, err)
			if _, err = f.WriteString(first); halves {
				isClass(t, poll(), society.ErrUnfinished, path)
			}
			_, rest := f.WriteString(second)
			check(t, errors.Join(err, rest, f.Close()))
		}
		check(t, poll())
	}
	equal(t, "version", st.Version(), 1001)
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
			if data, err := society.ReadFinished(path); err == nil && halves && string(data) != first+second {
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
