package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheDocsPassThroughBothArrangements(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), nil, &out); err != nil {
		t.Fatal(err)
	}
	want := `^\d+ lines: squeeze, then clip\n\d+ lines: clip, then squeeze\nall \d+ lines of \d+ files passed once`
	if !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("it printed:\n%s", &out)
	}
}

func TestFilesThatCannotBeUsedAreNamed(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "empty"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"empty": "no line to read", "absent": "absent"} {
		if err := run(t.Context(), []string{filepath.Join(dir, name)}, t.Output()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
