package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"town": main}) }

func TestQuota(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			e.Setenv("ROVE_REGISTRY", filepath.Join(e.WorkDir, "registry"))
			return os.CopyFS(filepath.Join(e.WorkDir, "example"), os.DirFS("."))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await, "scrape": scrape},
	})
}

// await COMMAND... repeats a command until it succeeds.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%v never succeeded", args)
		}
	}
}

// scrape NODE prints the metrics of a node that the last output lists as a member.
func scrape(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(`(?m)^` + args[0] + ` +alive +\d+ +\S+ +(\S+)`).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("%s is not listed", args[0])
		return
	}
	response, err := http.Get("http://" + match[1] + "/metrics")
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}
