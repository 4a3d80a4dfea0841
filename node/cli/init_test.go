package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestInitWritesACompleteModule(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "My Shop")
	var out strings.Builder
	cmd := (&program{name: "rove", stdout: &out}).initCommand()
	cmd.SetArgs([]string{dir, "--rove", "../.."})
	if err := cmd.Execute(); err != nil || !strings.Contains(out.String(), "My Shop'\n  go test\n  go run . up society.yaml\n") {
		t.Fatal(err, out.String())
	}
	// This fails if go.mod or go.sum lacks anything.
	list := exec.CommandContext(t.Context(), "go", "list", "-mod=readonly", "-deps", "-test", ".")
	list.Dir, list.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if packages, err := list.CombinedOutput(); err != nil || !strings.HasSuffix(string(packages), "example.com/my-shop.test\n") {
		t.Fatalf("%v\n%s", err, packages)
	}
	if text, err := os.ReadFile(filepath.Join(dir, "society.yaml")); !strings.HasPrefix(string(text), "society: my-shop") {
		t.Fatalf("%v\n%s", err, text)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := (&program{stdout: io.Discard}).initModule(dir, dependency{version: "v1.0.0"})
	if err == nil || !strings.Contains(err.Error(), "it has main.go already") {
		t.Error(err)
	}
	files, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(filepath.Join(dir, "main.go")); len(files) != 1 || string(text) != "mine" {
		t.Errorf("the folder has %v, and main.go has %q", files, text)
	}
}

func TestInitFindsRove(t *testing.T) {
	t.Parallel()
	source := func(name string) string {
		dir := filepath.Join(t.TempDir(), name)
		goMod := "module " + module + "\n\ngo 1.27.0\n\nrequire example.com/one v1.0.0\n"
		if err := writeNew(dir, map[string][]byte{"go.mod": []byte(goMod), "go.sum": nil}); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	archive, checkout, empty := source("archive"), source("checkout"), t.TempDir()
	for _, c := range []struct {
		given string
		origin
		want string
	}{
		{"", origin{beside: empty, compiledIn: checkout}, `/checkout"`},
		{"", origin{beside: archive, compiledIn: checkout}, `/archive"`},
		{"", origin{compiledIn: checkout}, "go 1.27.0\n"},
		{"", origin{version: "v1.2.3", compiledIn: checkout}, " v1.2.3\n\nrequire (\n\texample.com/one v1.0.0 // indirect\n)\n"},
		{"", origin{version: "v1.2.3", beside: archive}, "go mod tidy"},
		{archive, origin{version: "v1.2.3"}, `/archive"`},
		{"", origin{beside: empty}, "with --rove FOLDER"},
		{empty, origin{beside: archive}, "is not Rove's source"},
		{"../../internal/tools", origin{}, "its go.mod is not that of"},
	} {
		var out strings.Builder
		dir := t.TempDir()
		d, err := findRove(c.given, c.origin)
		if err == nil {
			err = (&program{stdout: &out}).initModule(dir, d)
		}
		if err != nil {
			out.WriteString(err.Error())
		}
		goMod, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
		if got := out.String() + string(goMod); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave:\n%s", c, got)
		}
	}
}

func TestInitNamesTheProject(t *testing.T) {
	t.Parallel()
	for folder, want := range map[string]string{
		"shop": "shop", ".My_Shop!": "my-shop", "店": "hello", "v1": "hello", "AUX": "hello", "/": "hello",
		strings.Repeat("x", 200): strings.Repeat("x", 64),
	} {
		if got := projectName(folder); got != want {
			t.Errorf("%q gave %q, want %q", folder, got, want)
		}
	}
}
