//go:build linux

package deploy_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rove-agents/rove/node/cli"
)

// The test binary is also the stock program, which testscript puts on the path.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rove": func() { cli.Main() }}) }

var secret = rand.Text()

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// find returns the last group of the pattern's first match.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no match for %s in:\n%s", pattern, text)
	}
	return match[len(match)-1]
}

// command has env in place of the user's own settings for Rove, tracing and git.
func command(t *testing.T, env []string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "ROVE_") || strings.HasPrefix(pair, "OTEL_") || strings.HasPrefix(pair, "GIT_")
	}), env...)
	return cmd
}

// succeed returns what the command printed.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}
