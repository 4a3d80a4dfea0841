package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func onlyEntry(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v, error %v; want one entry", entries, err)
	}
}

func TestReadersSeeWholeVersions(t *testing.T) {
	const size = 1 << 16
	path := filepath.Join(t.TempDir(), "state")
	var wg sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		wg.Go(func() {
			for range 5 {
				if err := Write(path, []byte(strings.Repeat(letter, size)), 0o600); err != nil {
					t.Error(err)
				}
				data, err := os.ReadFile(path)
				if err != nil || len(data) != size || strings.Trim(string(data), string(data[:1])) != "" {
					t.Errorf("read a mixture of %d bytes, error %v", len(data), err)
				}
			}
		})
	}
	wg.Wait()
	onlyEntry(t, filepath.Dir(path))
}

func TestFailureLeavesNoDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "taken")
	if err := os.MkdirAll(filepath.Join(path, "inner"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, []byte("x"), 0o600); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("replacing a folder gave %v", err)
	}
	onlyEntry(t, filepath.Dir(path))
}
