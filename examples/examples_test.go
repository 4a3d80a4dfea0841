package examples_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rove-agents/rove/node/cli"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rove": func() { cli.Main() }}) }

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// command runs with its data and its list of running nodes in dir, and with no network for go.
func command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "ROVE_") })
	cmd.Env = append(cmd.Env, "ROVE_DATA="+dir, "ROVE_REGISTRY="+filepath.Join(dir, "registry"), "GOPROXY=off", "GOWORK=off")
	return cmd
}

func expect(t *testing.T, cmd *exec.Cmd, patterns ...string) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	check(t, cmd, output, err, patterns)
}

func check(t *testing.T, cmd *exec.Cmd, output []byte, err error, patterns []string) {
	t.Helper()
	for _, pattern := range patterns {
		if err != nil || !regexp.MustCompile("(?m)"+pattern).Match(output) {
			t.Fatalf("%v: %v, and no match for %s in:\n%s", cmd.Args, err, pattern, output)
		}
	}
}

// runUntil runs a society until its output has a match, however long the machine
// needs for that, and expects the rest once it has been interrupted.
func runUntil(t *testing.T, file, progress string, patterns ...string) {
	t.Helper()
	up := command(t, t.TempDir(), "rove", "up", file, "--for", "1m")
	pipe, err := up.StdoutPipe()
	must(t, err)
	up.Stderr = up.Stdout
	must(t, up.Start())
	var output []byte
	enough := regexp.MustCompile("(?m)" + progress)
	for lines, reached := bufio.NewScanner(pipe), false; lines.Scan(); {
		if output = fmt.Appendln(output, lines.Text()); !reached && enough.Match(output) {
			reached = true
			_ = up.Process.Signal(os.Interrupt) // Windows has no such signal, and waits for the minute
		}
	}
	check(t, up, output, up.Wait(), append(patterns, progress))
}

func TestTour(t *testing.T) {
	t.Parallel()
	runUntil(t, "tour/society.yaml", `^node c is ready(?s:.*)^tourist is on [abc] after [1-9]\d* moves, and has counted [1-9]\d{4}`,
		`^handled [1-9]\d{4,} lost 0 duplicated 0 reordered 0\n\z`)
}

func TestPing(t *testing.T) {
	t.Parallel()
	runUntil(t, "ping/society.yaml", `^node c is ready(?s:.*^pinger to far: round trips [1-9]\d* failed 0 min ){2}`,
		`^in all, pinger to near: round trips [1-9]\d* failed 0 .*\nin all, pinger to far: round trips [1-9]\d* failed 0 `,
		`(mesh-[abc] completed [1-9]\d* rounds\n){3}\z`)
}

func TestCounterRunsFromAnotherModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	root, err := filepath.Abs("..")
	must(t, err)
	for _, file := range []string{"counter/main.go", "counter/society.yaml", "../go.mod", "../go.sum"} {
		text, err := os.ReadFile(file)
		must(t, err)
		if file == "../go.mod" { // its requirements are what "go mod tidy" would fetch
			const rove = "github.com/rove-agents/rove"
			text = bytes.Replace(text, []byte("module "+rove), []byte("module example.com/shop"), 1)
			text = fmt.Appendf(text, "\nrequire %[1]s v0.0.0\n\nreplace %[1]s => %[2]q\n", rove, root)
		}
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(file)), text, 0o600))
	}
	must(t, os.Mkdir(filepath.Join(dir, "readme"), 0o700))
	must(t, os.CopyFS(filepath.Join(dir, "tutorial"), os.DirFS("../node/cli/internal/starter")))
	for page, file := range map[string]string{"../README.md": "readme/main.go", "../docs/tutorial.md": "tutorial/crash_test.go"} {
		text, err := os.ReadFile(page)
		must(t, err)
		_, snippet, _ := bytes.Cut(text, []byte("```go\n"))
		snippet, _, _ = bytes.Cut(snippet, []byte("```"))
		must(t, os.WriteFile(filepath.Join(dir, file), snippet, 0o600))
	}
	expect(t, command(t, dir, "go", "-C", dir, "vet", "./readme", "./tutorial"), `\A\z`)

	program := filepath.Join(dir, "shop.exe")
	expect(t, command(t, dir, "go", "-C", dir, "build", "-o", program), `\A\z`)
	shop := func(args ...string) *exec.Cmd { return command(t, dir, program, args...) }

	up := shop("up", filepath.Join(dir, "society.yaml"))
	must(t, up.Start())
	for deadline := time.Now().Add(time.Minute); shop("status", "b").Run() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the society did not come up")
		}
	}
	expect(t, shop("send", "counter", "Add", `{"N": 2}`), `\A\z`)
	expect(t, shop("move", "counter", "b"), `\A\z`)
	expect(t, shop("ask", "counter", "Get"), `\A7\n\z`)
	expect(t, shop("agents"), `^counter +counter +b +running$`)
	if up.Process.Signal(os.Interrupt) == nil { // Windows has no such signal, and the test's end kills it
		must(t, up.Wait())
	}
}
