package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// transport is how a trial's nodes differ from the default: plain tcp, and no aspect.
type transport struct {
	Link    string
	Aspects string // types, with spaces between them
	Secret  bool
	// Hookless adds an aspect that wraps nothing, and Removed takes the others away after the start.
	Hookless, Removed bool
	Single            bool
}

func (t transport) suffix() string {
	if t == (transport{}) {
		return ""
	}
	return fmt.Sprintf("-%s-%s-hookless=%t-removed=%t-single=%t", t.Link, strings.ReplaceAll(t.Aspects, " ", "+"), t.Hookless, t.Removed, t.Single)
}

// database returns the one that the trial writes to, if any.
func (t trial) database() string {
	if t.Link == "database" {
		return sqlite
	}
	return t.Database
}

func (a assignment) options(name string) (options []node.Option) {
	t := a.Trial.transport
	if t.Link != "" || t.Aspects != "" {
		file := fmt.Sprintf("society: rove\nnodes:\n- name: %s\n  links: [{type: %s}]\n  aspects: [", name, cmp.Or(t.Link, "tcp"))
		var entries []string
		for aspect := range strings.FieldsSeq(t.Aspects) {
			entries = append(entries, "{type: "+aspect+"}")
		}
		options = append(options, node.WithFileText("bench.yaml", []byte(file+strings.Join(entries, ", ")+"]\n")), node.WithEnv(nil))
	}
	if t.Secret {
		options = append(options, node.WithSecret(a.Secret))
	}
	if t.Hookless {
		options = append(options, node.WithAspects(mts.Aspect{}))
	}
	if t.Single {
		options = append(options, node.WithSingleNode())
	}
	return options
}

func (s *roveSystem) removeAspects() {
	for aspect := range strings.FieldsSeq(s.Trial.Aspects) {
		must(s.node.Configuration(s.node.Name()).Edit(context.Background(), society.Edit{Op: society.Remove, Type: society.TypeAspect, Name: aspect}))
	}
}

// idleNodes starts nodes that are each alone. The first pays what a process pays once.
func idleNodes(a assignment) map[string]float64 {
	var nodes []*roveSystem
	add := func() time.Duration {
		s := newRove(a)
		s.Folder, s.Console = filepath.Join(a.Folder, fmt.Sprint(len(nodes))), false
		s.start("a")
		s.settle()
		nodes = append(nodes, s)
		return s.joined
	}
	add()
	before, goroutines := heap(), runtime.NumGoroutine()
	times := make([]time.Duration, a.count())
	for i := range times {
		times[i] = add()
	}
	n := float64(len(times))
	defer runtime.KeepAlive(nodes)
	return map[string]float64{
		"start": percentiles(times)["p50"] / 1000, "heap": (heap() - before) / n, "goroutines": float64(runtime.NumGoroutine()-goroutines) / n,
	}
}
