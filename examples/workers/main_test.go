package main

import (
	"os"
	"os/exec"
	"regexp"
	"testing"
)

const asProgram = "WORKERS_TEST_IS_THE_PROGRAM"

// The program starts its own executable, which here is the test's.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func TestEveryJobIsDoneThoughAWorkerIsKilled(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), asProgram+"=1"), t.Output()
	output, err := cmd.Output()
	want := regexp.MustCompile(`(?s)the node of worker-\d is killed during job 20\n.*job 20 is retried: worker-\d makes attempt 2\n.*` +
		`all 60 jobs are done, and their squares add up to 73810\n`)
	if err != nil || !want.Match(output) {
		t.Fatalf("%v, after:\n%s", err, output)
	}
}
