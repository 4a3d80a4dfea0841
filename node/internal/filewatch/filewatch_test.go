package filewatch_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/node/internal/filewatch"
)

// watched is a file that holds "old" at first, and what has been reported of it.
type watched struct {
	*testing.T
	path    string
	ask     chan struct{}
	reports chan string
}

func watch(t *testing.T, always bool, test func(*watched)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &watched{t, filepath.Join(t.TempDir(), "society.yaml"), make(chan struct{}), make(chan string, 100)}
		w.write("old")
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		running.Go(func() {
			filewatch.Watcher{Path: w.path, Text: []byte("old"), Always: always, Asked: w.ask, Report: func(text []byte, err error) {
				if err != nil {
					text = []byte("error")
				}
				w.reports <- string(text)
			}}.Run(ctx)
		})
		test(w)
	})
}

func (w *watched) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *watched) write(text string) { w.must(os.WriteFile(w.path, []byte(text), 0o600)) }

func (w *watched) want(reports ...string) {
	w.Helper()
	time.Sleep(5 * filewatch.Settle)
	synctest.Wait()
	var got []string
	for len(w.reports) > 0 {
		got = append(got, <-w.reports)
	}
	if !slices.Equal(got, reports) {
		w.Fatalf("reported %.20q, want %.20q", got, reports)
	}
}

func TestOnlySettledChangesAreReported(t *testing.T) {
	watch(t, true, func(w *watched) {
		w.want()
		w.write("old")
		w.want()
		for _, part := range []string{"", "n", "ne", "new"} {
			w.write(part)
			time.Sleep(filewatch.Settle * 9 / 10)
		}
		w.want("new")
		big := strings.Repeat("x", 2<<20)
		w.write(big)
		w.want(big)
		w.write(big + "y")
		w.want(big + "y")
	})
}

func TestMissingFileIsReportedOnceUnlessItIsSoonBack(t *testing.T) {
	watch(t, true, func(w *watched) {
		w.must(os.Rename(w.path, w.path+"~"))
		time.Sleep(filewatch.Settle / 2)
		w.write("new")
		w.want("new")
		w.must(os.Remove(w.path))
		w.want("error")
		w.must(os.Mkdir(w.path, 0o700))
		w.want("error")
		w.must(os.Remove(w.path))
		w.write("new")
		w.want("new")
	})
}

func TestAskingReportsEvenTheSameContent(t *testing.T) {
	watch(t, false, func(w *watched) {
		w.ask <- struct{}{}
		w.want("old")
		w.write("ne")
		w.want()
		w.ask <- struct{}{}
		time.Sleep(filewatch.Settle / 2)
		w.write("new")
		w.want("new")
	})
}
