package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"time"
)

const (
	// roleVariable makes this program the driver or the peer of one trial.
	roleVariable = "ROVE_BENCH_ROLE"
	trialTimeout = 6 * time.Minute
)

// assignment is what a trial's process is told.
type assignment struct {
	Trial    trial
	Scale    float64
	Profiles string
	Folder   string
	URL      string // of PostgreSQL
	Secret   string
	Console  bool
	Peer     bool
}

func (a assignment) count() int { return max(10, int(float64(a.Trial.Count)*a.Scale)) }

// process is a child that reports in lines of JSON, and ends with its input.
type process struct {
	cmd   *exec.Cmd
	input io.Closer
	lines *bufio.Scanner
}

func start(ctx context.Context, a assignment) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	role, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+string(role)), os.Stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{cmd, input, bufio.NewScanner(output)}, cmd.Start()
}

func (p *process) read(into any) error {
	if !p.lines.Scan() {
		return errors.New("a process of the trial ended early")
	}
	return json.Unmarshal(p.lines.Bytes(), into)
}

func (p *process) stop() error { return errors.Join(p.input.Close(), p.cmd.Wait()) }

func say(value any) {
	if err := json.NewEncoder(os.Stdout).Encode(value); err != nil {
		fail(err)
	}
}

// fail ends a trial's process from any goroutine.
func fail(err error) {
	fmt.Fprintln(os.Stderr, "bench:", err)
	os.Exit(1)
}

func check(err error) {
	if err != nil {
		fail(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func runTrial(ctx context.Context, a assignment) (figures map[string]float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	if a.Folder, err = os.MkdirTemp("", "rove-bench"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(a.Folder)) }()
	a.Secret = rand.Text()
	driver, err := start(ctx, a)
	if err != nil {
		return nil, err
	}
	err = driver.read(&figures)
	return figures, errors.Join(err, driver.stop())
}

func playRole(role string) error {
	var a assignment
	if err := json.Unmarshal([]byte(role), &a); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(ended)
		time.Sleep(5 * time.Second) // for the profile to be written
		fail(errors.New("the trial was abandoned"))
	}()
	if a.Profiles != "" {
		file, err := os.Create(filepath.Join(a.Profiles, fmt.Sprintf("%s-peer=%t.prof", a.Trial, a.Peer)))
		if err != nil {
			return err
		}
		check(pprof.StartCPUProfile(file))
		defer func() { pprof.StopCPUProfile(); check(file.Close()) }()
	}
	if a.Peer {
		say(newSystem(a).serve(newTally(a, func() { say(true) })))
	} else {
		say(drive(a))
	}
	<-ended
	return nil
}
