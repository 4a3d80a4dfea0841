package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/node/internal/filewatch"
	"github.com/rove-agents/rove/society"
)

// edition is a file that has its number in each of its parts. Any of its first lines are a valid file too.
func edition(n int) (head, tail string) {
	return fmt.Sprintf("society: shop\nnodes:\n  - name: a\n    labels: {edition: e%d}\n    agents:\n", n),
		fmt.Sprintf("      - {name: x, kind: worker, requires: {edition: e%d}}\n      - {name: e%[1]d, kind: worker}\n", n)
}

var editionMark = regexp.MustCompile(`\be\d+\b`)

func wholeEdition(o society.Object) (int, error) {
	text := string(o.Attributes)
	for _, child := range o.Children {
		text += string(child.Attributes)
	}
	marks := editionMark.FindAllString(text, -1)
	if len(marks) != 3 || len(slices.Compact(marks)) != 1 {
		return 0, fmt.Errorf("version %d is not one whole edition: %s", o.Version, text)
	}
	return strconv.Atoi(marks[0][1:])
}

// rewrite puts an edition at path in one of the ways of editors and tools, and calls linger half-way.
func rewrite(t *testing.T, path string, n int, linger func()) {
	head, tail := edition(n)
	write := func(path, text string) { must(t, os.WriteFile(path, []byte(text), 0o600)) }
	aside := path + strconv.Itoa(n)
	switch way := n % 5; {
	case way == 0: // in place
		write(path, "")
		linger()
		write(path, head)
		linger()
		write(path, head+tail)
	case way == 1: // the old one is kept as a backup
		must(t, os.Rename(path, aside))
		linger()
		write(path, head+tail)
	case way == 2: // a slip that stays for a while
		write(path, head+"      - {name: x, kind: wroker}")
		time.Sleep(2 * filewatch.Settle)
		write(path, head+tail)
	case way == 3 || runtime.GOOS == "windows":
		write(aside, head+tail)
		must(t, os.Rename(aside, path))
	default: // as Kubernetes does
		write(aside, head+tail)
		must(t, os.Symlink(aside, path+".link"))
		must(t, os.Rename(path+".link", path))
	}
}

func TestReadersSeeWholeVersionsOfAWatchedFile(t *testing.T) {
	head, tail := edition(0)
	simulate(t, head+tail, func(t *testing.T, w *world) {
		edits := size(100, 1000)
		a, path := w.Node("a"), filepath.Join(t.TempDir(), "society.yaml")
		must(t, os.WriteFile(path, []byte(head+tail), 0o600))
		w.tell("a", "x", nap{})
		read := func() (int, error) {
			o, err := a.Configuration("a").Get(t.Context(), society.TypeNode, "")
			if err != nil {
				return 0, err
			}
			return wholeEdition(o)
		}

		ctx, cancel := context.WithCancel(t.Context())
		var watcher sync.WaitGroup
		defer watcher.Wait()
		defer cancel()
		refused := 0
		watcher.Go(func() {
			filewatch.Watcher{Path: path, Text: []byte(head + tail), Always: true, Report: func(text []byte, err error) {
				var readers sync.WaitGroup
				defer readers.Wait()
				for range 2 {
					readers.Go(func() {
						for range 2 {
							if _, err := read(); err != nil {
								t.Error(err)
							}
						}
					})
				}
				if err != nil {
					t.Error(err)
				} else if _, err := a.Reload(ctx, text); err != nil {
					refused++
				}
			}}.Run(ctx)
		})
		for n := 1; n <= edits; n++ {
			rewrite(t, path, n, func() { time.Sleep(filewatch.Settle * 3 / 4) })
			time.Sleep(filewatch.Settle * 3 / 2)
			synctest.Wait()
			if got, err := read(); err != nil || got != n {
				t.Fatalf("after edit %d the node has edition %d: %v", n, got, err)
			}
		}
		if refused != edits/5 {
			t.Errorf("%d files were refused, want the %d with a slip", refused, edits/5)
		}
		w.wantWorker("a", "x", "a", 1)
	})
}
