package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

// nodeVariable makes the test's program the service, until its input ends.
const nodeVariable = "ORDERS_NODE"

func TestMain(m *testing.M) {
	if os.Getenv(nodeVariable) == "" {
		goleak.VerifyTestMain(m)
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	main()
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// await has a minute for the condition to be met.
func await(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for", what)
		}
	}
}

func onBothDatabases(t *testing.T, test func(t *testing.T, database string)) {
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(t, "")
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(t, pgtest.URL(t))
	})
}

// newSettings gives a shop a name of its own. A node goes on calling a seed that has
// been killed, and would join another test's shop if that had got the port since.
func newSettings(t *testing.T, database string) settings {
	return settings{society: fmt.Sprint("orders_", rand.Uint32()), name: "a", data: t.ArtifactDir(), database: database}
}

// process is one run of the service.
type process struct {
	cmd         *exec.Cmd
	url, gossip string
}

// launch returns when it serves. Its log is in the data folder.
func launch(t *testing.T, set settings) *process {
	t.Helper()
	program, err := os.Executable()
	must(t, err)
	log, err := os.OpenFile(filepath.Join(set.data, set.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer func() { must(t, log.Close()) }()
	p := &process{cmd: exec.Command(program,
		"--society", set.society, "--name", set.name, "--http", "127.0.0.1:0", "--join", set.join, "--data", set.data, "--database", set.database)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), nodeVariable+"=1"), log
	_, err = p.cmd.StdinPipe()
	must(t, err)
	out, err := p.cmd.StdoutPipe()
	must(t, err)
	must(t, p.cmd.Start())
	t.Cleanup(p.kill)
	defer time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() }).Stop()
	if _, err := fmt.Fscanf(bufio.NewReader(out), "serving %s and gossiping at %s\n", &p.url, &p.gossip); err != nil {
		text, _ := os.ReadFile(log.Name())
		t.Fatalf("node %s did not start: %v\n%s", set.name, err, text[max(0, len(text)-4096):])
	}
	return p
}

func (p *process) kill() { _, _ = p.cmd.Process.Kill(), p.cmd.Wait() } // it may have been killed before

func newClient(t *testing.T) *http.Client {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: customersAtOnce}, Timeout: time.Minute}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

// ask makes a request such as "GET /orders/1".
func (p *process) ask(ctx context.Context, client *http.Client, request, body string) (code int, a answer, err error) {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(ctx, method, p.url+path, strings.NewReader(body))
	if err != nil {
		return 0, a, err
	}
	response, err := client.Do(r)
	if err != nil {
		return 0, a, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&a)
	return response.StatusCode, a, err
}

func (o Order) json() string {
	text, _ := json.Marshal(o) // it has only strings and a number
	return string(text)
}
