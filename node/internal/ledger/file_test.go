package ledger

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"

	"github.com/rove-agents/rove/proto/agentpb"
)

const records = 400

// filled returns the bytes of a ledger of many pages.
func filled(t *testing.T) []byte {
	t.Helper()
	dir := t.TempDir()
	changes := make([]Change, records)
	for i := range changes {
		changes[i] = tenant(fmt.Sprintf("agent-%04d", i), 1)
	}
	run(t, inFolder(dir), time.Now(), changes...)
	run(t, inFolder(dir), time.Now())
	return read(t, dir)
}

func read(t *testing.T, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func folderWith(t *testing.T, data []byte) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ledger.db"), data, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

// refusal opens a ledger that may be damaged. Either it is whole and the result
// is "", or it is refused by name, unchanged and unlocked.
func refusal(t *testing.T, dir string) string {
	t.Helper()
	before := read(t, dir)
	l, c, err := Open(dir, time.Now())
	if err == nil {
		if len(c.Tenants) != records || strings.Count(tenants(c), "agent-") != records || strings.Count(tenants(c), ":1 ") != records {
			t.Errorf("opened with %d of %d records, or with altered ones", len(c.Tenants), records)
		}
		if err := l.Close(); err != nil {
			t.Error(err)
		}
		return ""
	}
	if !strings.Contains(err.Error(), filepath.Join(dir, "ledger.db")) {
		t.Errorf("%q does not name the file", err)
	}
	if !bytes.Equal(before, read(t, dir)) {
		t.Errorf("the file was changed, though refused with %q", err)
	}
	if _, _, again := Open(dir, time.Now()); again == nil || strings.Contains(again.Error(), "in use") {
		t.Errorf("after %q, the next attempt gave %v", err, again)
	}
	return err.Error()
}

func TestATruncatedFileIsRefused(t *testing.T) {
	whole, page := filled(t), os.Getpagesize()
	for size := 100; size < len(whole); size += page {
		if refusal(t, folderWith(t, whole[:size])) == "" && size < 4*page {
			t.Errorf("opened the first %d bytes", size)
		}
	}
}

func TestADamagedPageIsRefused(t *testing.T) {
	whole, page := filled(t), os.Getpagesize()
	refused := 0
	for _, fill := range []byte{0, 0xff} {
		for at := 0; at < len(whole); at += page {
			damaged := bytes.Clone(whole)
			copy(damaged[at:], bytes.Repeat([]byte{fill}, page))
			if refusal(t, folderWith(t, damaged)) != "" {
				refused++
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestAlteredRecordsAreRefused(t *testing.T) {
	whole := filled(t)
	for name, data := range map[string][]byte{
		"another sort of file": bytes.Repeat([]byte("not a ledger\n"), 5000),
		"a changed letter":     bytes.ReplaceAll(whole, []byte("agent-0123"), []byte("agent-0l23")),
		"a renamed table":      bytes.ReplaceAll(whole, []byte(Tenants), []byte("tenantz")),
		"a renamed identity":   bytes.ReplaceAll(whole, identityKey, []byte("identitz")),
	} {
		if got := refusal(t, folderWith(t, data)); !strings.Contains(got, "damaged") {
			t.Errorf("%s gave %q", name, got)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := folderWith(t, filled(t))
	db, err := bbolt.Open(filepath.Join(dir, "ledger.db"), 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		return put(tx.Bucket(identityBucket), identityKey, &agentpb.Identity{Version: version + 1})
	})
	if closed := db.Close(); err != nil || closed != nil {
		t.Fatal(err, closed)
	}
	if got := refusal(t, dir); !strings.Contains(got, "run a newer build") {
		t.Errorf("got %q", got)
	}
}

func TestAFolderTakesOneNodeAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first, _, err := Open(dir, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := Open(dir, time.Now()); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("a second opening gave %v", err)
		}
		time.AfterFunc(lockWait/2, func() { _ = first.Close() })
		run(t, inFolder(dir), time.Now())
	})
}
