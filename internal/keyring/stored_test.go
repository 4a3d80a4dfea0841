package keyring

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// expect starts a node with these secrets configured.
func expect(t *testing.T, dir, configured, want string) *File {
	t.Helper()
	f, err := Open(dir, Split(configured))
	if err != nil && !strings.Contains(err.Error(), want) || err == nil && strings.Join(f.Secrets(), ",") != want {
		t.Fatalf("given %s: got %+v, %v, want %s", configured, f, err, want)
	}
	return f
}

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func TestAStartFindsWhatRotationsLeft(t *testing.T) {
	dir := t.TempDir()
	f := expect(t, dir, "one", "one")
	check(t, f.Reseal())
	if files := must(os.ReadDir(dir)); len(files) > 0 {
		t.Errorf("before any rotation there is %v", files)
	}
	check(t, f.Save([]string{"two", "one"}))
	expect(t, dir, "one", "two,one")
	expect(t, dir, "two", "two,one")
	check(t, f.Save([]string{"two"}))
	check(t, f.Save([]string{"three"}))
	expect(t, dir, "one", "three")
	expect(t, dir, "two", "a rotation has replaced")
	expect(t, dir, "four, three", "four,three")

	check(t, expect(t, dir, "three", "three").Reseal())
	expect(t, dir, "one", "a rotation has replaced")
	check(t, expect(t, dir, "three", "three").Save([]string{"one"}))
	expect(t, dir, "one,five", "one,five")
}

func TestRollingRestartsCanFollowARotation(t *testing.T) {
	dir := t.TempDir()
	check(t, expect(t, dir, "one", "one").Save([]string{"two"}))
	for _, configured := range []string{"two,three", "three,two", "three"} {
		check(t, expect(t, dir, configured, configured).Reseal())
	}
}

func TestAFileThatCannotBeReadIsRefused(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{`{"version": 2, "sealed": 1}`: "has version 2", `{"vers`: "damaged", `{}`: "damaged"} {
		check(t, os.WriteFile(filepath.Join(dir, fileName), []byte(text), 0o600))
		expect(t, dir, "one", want)
	}
}
