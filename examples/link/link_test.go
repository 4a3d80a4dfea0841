package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/mts/link/linktest"
)

// With this variable, the test's own binary is the program.
const asProgram = "LINK_EXAMPLE_MAIN=1"

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), asProgram) {
		main()
		return
	}
	m.Run()
}

func TestConformance(t *testing.T) {
	linktest.Run(t, Unix(), linktest.Options{Overtakes: true})
}

func TestTheProgramPingsOverItsOwnLink(t *testing.T) {
	data := t.TempDir()
	program := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
		cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "ROVE_") })
		cmd.Env = append(cmd.Env, asProgram, "ROVE_DATA="+data, "ROVE_REGISTRY="+filepath.Join(data, "registry"))
		return cmd
	}
	up := program("up", "society.yaml")
	up.Stderr = t.Output()
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if up.Process.Signal(os.Interrupt) == nil { // Windows has no such signal, and the test's end kills it
			if err := up.Wait(); err != nil {
				t.Error(err)
			}
		}
	}()
	carrying := regexp.MustCompile(`"type": *"unix",\s*"state": *"in-use"[^}]*"messages": *[1-9]\d`)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		output, err := program("links", "--json").CombinedOutput()
		if carrying.Match(output) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the link does not carry: %v\n%s", err, output)
		}
	}
}
