package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const asProgram = "HTTP_TEST_IS_THE_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// serve runs the node on a free port until the test ends, and returns its admin address.
func serve(t *testing.T, env []string) string {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "run", "society.yaml", "--name", "a", "--admin", "127.0.0.1:0", "--data", dir)
	cmd.Env = append(slices.Clip(env), asProgram+"=1", "ROVE_REGISTRY="+dir)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	ready := regexp.MustCompile(`ready.* admin=(\S+)`)
	for lines := bufio.NewScanner(io.TeeReader(log, t.Output())); lines.Scan(); {
		if found := ready.FindStringSubmatch(lines.Text()); found != nil {
			return found[1]
		}
	}
	t.Fatal("the node did not come up")
	return ""
}

func TestBothClientsDoAllSixThings(t *testing.T) {
	for _, program := range []string{"sh", "curl", "python3"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("ROVE_CI") == "1" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("this test needs %s: %v", program, err)
		}
	}
	for name, secret := range map[string]string{"open": "", "with a secret": "a secret that is long enough"} {
		t.Run(name, func(t *testing.T) {
			env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "ROVE_") })
			env = append(env, "ROVE_SECRET="+secret)
			env = append(env, "ROVE_ADMIN="+serve(t, env))
			for _, client := range [][3]string{
				{"sh", "client.sh", `(took: .*"attempt":1.*\npacked: {}\n){2}`},
				{"python3", "client.py", `packed: 2 at attempt 1\npacked: 3 at attempt 2\n`},
			} {
				cmd := exec.CommandContext(t.Context(), client[0], client[1])
				cmd.Env, cmd.Stderr = env, t.Output()
				output, err := cmd.Output()
				want := regexp.MustCompile(`^(sent: {}\n){2}published: .*"handled": ?1.*\nheard: .*"Count": ?3.*\n\w+ sold: 5\n` + client[2] + `price: 30\n$`)
				if err != nil || !want.Match(output) {
					t.Fatalf("%s: %v, after:\n%s", client[1], err, output)
				}
			}
		})
	}
}
