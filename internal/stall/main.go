// Stall is go test on a runtime that now and then holds one goroutine back, at a
// lock, a channel or a sleep, while all the others run on:
//
//	go run ./internal/stall -count 20 ./node/internal/faults
//
// A busy machine does the same when it takes a thread off its core, but this finds
// an order of events that breaks a test about ten times as soon. The runtime is
// changed through an overlay, so the installed Go is left as it is; the first run
// compiles everything anew.
package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

//go:embed stall.go.txt
var hook string

// edit replaces text that occurs once in a file. In with, % stands for that text.
type edit struct{ text, with string }

const stallAfter, stallBefore = "%; Stall()", "Stall(); %"

var importRuntime = edit{`"sync/atomic"`, `"runtime"; %`}

// edits are by file of the standard library. They keep its line numbers.
var edits = map[string][]edit{
	"runtime/chan.go": {
		{"chansend(c, elem, true, sys.GetCallerPC())", stallAfter},
		{"func chanrecv1(c *hchan, elem unsafe.Pointer) {\n\tchanrecv(c, elem, true)", stallAfter},
		{"_, received = chanrecv(c, elem, true)", stallAfter},
		{"func closechan(c *hchan) {", "% defer Stall()"},
	},
	"runtime/select.go": {{"return casi, recvOK", stallBefore}},
	"runtime/time.go":   {{"func timeSleep(ns int64) {", "% defer Stall()"}},
	"sync/mutex.go": {
		{`isync "internal/sync"`, importRuntime.with},
		{"m.mu.Lock()", "runtime." + stallBefore},
		{"m.mu.Unlock()", "%; runtime.Stall()"},
	},
	"sync/rwmutex.go": {importRuntime, {"func (rw *RWMutex) RLock() {", "% runtime.Stall()"}},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: stall [flags of go test] PACKAGE...")
	}
	if err := test(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func test(args []string) (err error) {
	scratch, err := os.MkdirTemp("", "stall")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	overlay, err := writeOverlay(scratch)
	if err != nil {
		return err
	}
	// With a second thread, the goroutine that is held back would simply run there.
	cmd := exec.Command("go", append([]string{"test", "-overlay", overlay, "-vet=off", "-cpu=1", "-count=1"}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// writeOverlay puts the changed files into dir, and returns the path of their list.
func writeOverlay(dir string) (string, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	library := filepath.Join(strings.TrimSpace(string(root)), "src")
	sources := map[string]string{"runtime/stall.go": hook}
	for name, changes := range edits {
		if sources[name], err = edited(filepath.Join(library, name), changes); err != nil {
			return "", err
		}
	}
	replace := map[string]string{}
	for name, source := range sources {
		path := filepath.Join(dir, strings.ReplaceAll(name, "/", "_"))
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(library, name)] = path
	}
	list, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, list, 0o600)
}

func edited(path string, changes []edit) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	source := string(content)
	for _, e := range changes {
		if n := strings.Count(source, e.text); n != 1 {
			return "", fmt.Errorf("%s has %q %d times, not once: bring the edits up to %s", path, e.text, n, runtime.Version())
		}
		source = strings.Replace(source, e.text, strings.Replace(e.with, "%", e.text, 1), 1)
	}
	return source, nil
}
