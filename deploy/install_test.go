//go:build linux && long

package deploy_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const (
	module = "github.com/rove-agents/rove"
	// Go compiles Rove again for each folder that it is in, so these save time.
	unoptimised = "-gcflags=" + module + "/...=-N -l -dwarf=false"
	stripped    = "-ldflags=-s -w"
)

// desk is a folder outside the checkout, where commands have no network.
type desk struct {
	*testing.T
	dir string
	env []string
}

func newDesk(t *testing.T) *desk {
	dir := t.TempDir()
	return &desk{t, dir, []string{"ROVE_REGISTRY=" + dir + "/registry", "GOPROXY=off", "GOSUMDB=off", "GOWORK=off", "GIT_ALLOW_PROTOCOL=file"}}
}

// in runs a command in one of the desk's folders.
func (d *desk) in(folder string, words ...string) string {
	d.Helper()
	cmd := command(d.T, d.env, words...)
	cmd.Dir = filepath.Join(d.dir, folder)
	return succeed(d.T, cmd)
}

func (d *desk) tour(program, source string) {
	d.Helper()
	output := d.in(".", program, "up", source+"/examples/tour/society.yaml", "--for", "2s")
	find(d.T, output, `^handled [1-9]\d* lost 0 duplicated 0 reordered 0$`)
}

// startProject runs init, and returns the go.mod once Go has found it and go.sum complete.
func (d *desk) startProject(program string) string {
	d.Helper()
	d.in(".", program, "init", "hello")
	d.in("hello", "go", "list", "-mod=readonly", "-deps", "-test")
	return read(d.T, d.dir+"/hello/go.mod")
}

func checkout(t *testing.T) string {
	root, err := filepath.Abs("..")
	must(t, err)
	return root
}

// publish commits the checkout's files as they are to a new repository, which git then takes for the module's.
func (d *desk) publish() {
	url, config := "file://"+d.dir+"/rove.git", d.dir+"/gitconfig"
	write(d.T, config, fmt.Sprintf("[user]\nname = Test\nemail = test@example.org\n[url %q]\ninsteadOf = https://%s\n", url, module))
	d.env = append(d.env, "GIT_CONFIG_GLOBAL="+config, "GIT_CONFIG_NOSYSTEM=1")
	d.in(".", "git", "init", "--bare", "--initial-branch=main", "rove.git")
	for _, args := range [][]string{{"add", "."}, {"commit", "--message", d.dir}} {
		d.in(".", append([]string{"git", "-C", checkout(d.T), "--git-dir", d.dir + "/rove.git", "--work-tree", "."}, args...)...)
	}
}

func TestInitRunsAsItStands(t *testing.T) {
	d := newDesk(t)
	d.startProject("rove")
	d.in("hello", "go", "test", "-vet=off", stripped)
	d.in("hello", "go", "build", stripped)
	up := command(t, d.env, "./hello", "up", "society.yaml")
	up.Dir = d.dir + "/hello"
	must(t, up.Start())
	await(t, func() error {
		output, _ := command(t, d.env, up.Dir+"/hello", "ask", "traveller", "Get").CombinedOutput() // it says why
		if !regexp.MustCompile(`"Moves":[1-9]`).Match(output) {
			return fmt.Errorf("the traveller has not moved: %s", output)
		}
		return nil
	})
	must(t, up.Process.Signal(os.Interrupt))
	must(t, up.Wait())
}

func TestInstallFromAnArchive(t *testing.T) {
	d := newDesk(t)
	d.publish()
	// With the flags of any other build here, the program only has to be linked.
	d.env = append(d.env, "BUILD_FLAGS=-trimpath=false", "CGO_ENABLED="+strings.TrimSpace(d.in(".", "go", "env", "CGO_ENABLED")))
	d.in(".", "env", "GIT_DIR="+d.dir+"/rove.git", "GIT_WORK_TREE="+checkout(t),
		checkout(t)+"/deploy/release.sh", "-v", "v0.0.1-test", "-o", "dist", "linux/"+runtime.GOARCH)
	d.in("dist", "sha256sum", "--check", "SHA256SUMS")
	name := "rove-v0.0.1-test-linux-" + runtime.GOARCH
	d.in(".", "tar", "-xf", "dist/"+name+".tar.gz")

	unpacked := filepath.Join(d.dir, name)
	find(t, d.in(".", unpacked+"/rove", "version"), `^rove v0.0.1-test, Rove v0.0.1-test,`)
	d.tour(unpacked+"/rove", unpacked)
	must(t, os.Symlink(unpacked+"/rove", d.dir+"/linked"))
	find(t, d.startProject(d.dir+"/linked"), `^replace .*/`+name+`"$`)
}

func TestGoInstallFromAGitURL(t *testing.T) {
	d := newDesk(t)
	d.publish()
	d.env = append(d.env, "GOPRIVATE="+module, "GONOPROXY="+module, "GOBIN="+d.dir+"/bin", "GOFLAGS=-modcacherw")
	commit := strings.TrimSpace(d.in("rove.git", "git", "rev-parse", "HEAD"))
	cache := strings.TrimSpace(d.in(".", "go", "env", "GOMODCACHE"))

	// With a module cache of its own, Go would compile every dependency again.
	// So this uses the usual one, and takes out what it adds.
	clone := fmt.Sprintf("cache/vcs/%x*", sha256.Sum256([]byte("git3:https://"+module)))
	downloads := "cache/download/" + module + "/@v/"
	for _, pattern := range []string{module + "@*" + commit[:12], downloads + "*" + commit[:12] + ".*", downloads + "list", clone} {
		if before, _ := filepath.Glob(filepath.Join(cache, pattern)); len(before) > 0 {
			continue
		}
		t.Cleanup(func() {
			added, _ := filepath.Glob(filepath.Join(cache, pattern))
			for _, path := range added {
				must(t, os.RemoveAll(path))
			}
		})
	}
	d.in(".", "go", "install", unoptimised, stripped, module+"/cmd/node@"+commit)

	program := d.dir + "/bin/node"
	version := find(t, d.in(".", program, "version"), `Rove (v\S+`+commit[:12]+`),`)
	d.tour(program, filepath.Join(cache, module+"@"+version))
	if goMod := d.startProject(program); !strings.Contains(goMod, module+" "+version) || strings.Contains(goMod, "replace") {
		t.Errorf("go.mod does not require %s:\n%s", version, goMod)
	}
}
