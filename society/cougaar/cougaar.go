// Package cougaar turns a Cougaar society, in XML, into a society file.
//
// Every node and agent is kept, and where each agent lives. What has no
// counterpart in Rove is named in a comment of the result, and in its summary.
package cougaar

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// The limits. Those on nodes and on the result keep it within a society file's.
const (
	maxBytes       = 64 << 20
	maxDepth       = 64
	maxElements    = 2_000_000
	maxEntityDepth = 8
	maxExpansion   = 16 << 20
	maxNodes       = 10_000
	maxResult      = 64 << 20
	// valueWeight is what each value counts towards maxResult, beside its text.
	valueWeight = 32
)

// Result is an imported society.
type Result struct {
	// YAML is the society file. It needs the stock kinds, links and aspects.
	YAML []byte
	// Summary has lines for people: what was imported, changed and left out.
	Summary []string
}

// Import reads a Cougaar society from r, and opens nothing that it refers to.
//
// The file's name appears in faults, and names a society that has no name of its
// own; it is empty if there is none. Input that is ambiguous, or is no society,
// yields [github.com/rove-agents/rove/society.Faults].
func Import(file string, r io.Reader) (Result, error) {
	im := &importer{report: newReport(cmp.Or(file, "<stdin>"))}
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return Result{}, fmt.Errorf("read the Cougaar society: %w", err)
	}
	root := im.read(data)
	if root == nil {
		return Result{}, im.faults
	}
	stem := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	steps := []func(){
		func() { im.layOut(root) },
		func() { im.name(root, stem) },
		im.translate,
		im.connect,
		im.write,
	}
	for _, step := range steps {
		if step(); len(im.faults) > 0 {
			return Result{}, im.faults
		}
	}
	return Result{YAML: im.out.text, Summary: im.summary(im.nodes)}, nil
}

// importer is one import under way.
type importer struct {
	*report
	society string
	hosts   int
	// single and secret say that the result has mts: singlenode, and a secret.
	single, secret bool
	nodes          []*node
	names          *nameBook // of agents
	communities    communities
	// targetWeight bounds what ranges and communities expand to.
	targetWeight int
	out          output
}

type node struct {
	*element
	name           string
	scope          *scope
	links, aspects []entry
	// single is the line that asks for the single-node transport, or 0.
	single   int
	agents   []*agent
	comments comments
}

type agent struct {
	*element
	name       string
	components []*component
	// pings and mesh decide its kind. With neither it is an echo.
	pings    []series
	mesh     *series
	comments comments
}

// series is one plug-in's targets, and its other parameters in YAML.
type series struct {
	targets  []string
	settings string
}

func (a *agent) kind() string {
	switch {
	case a.mesh != nil:
		return "mesh"
	case a.pings != nil:
		return "ping"
	}
	return "echo"
}
