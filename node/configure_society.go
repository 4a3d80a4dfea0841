package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/configpb"
	"github.com/rove-agents/rove/society"
)

// Outcome is what a file did, or would do, to one node.
type Outcome struct {
	Node string
	society.Result
	Err error
}

// Diff returns what [Node.Apply] would do to each node that runs or is in the
// file, sorted by name. The error is for a file that is not valid.
func (n *Node) Diff(ctx context.Context, name string, text []byte) ([]Outcome, error) {
	listed, err := n.nodesOfFile(name, text)
	if err != nil {
		return nil, err
	}
	live := n.liveNodes()
	nodes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(listed, live))))
	outcomes := inParallel(nodes, len(nodes), func(node string) Outcome {
		if !slices.Contains(live, node) {
			return Outcome{Node: node, Err: fault.Unreachable.New("it is in the file, but is not running; start it, or take it out")}
		}
		o := n.applyTo(ctx, node, name, text, society.Request{DryRun: true})
		if o.Err == nil && !o.Unlisted && !slices.Contains(listed, node) { // each would take it for itself
			o.Err = &configError{"the file's node has no name, and several nodes run; name it", []error{society.ErrInvalid}}
		}
		return o
	})
	if !slices.ContainsFunc(outcomes, func(o Outcome) bool { return !o.Unlisted }) {
		return nil, society.Faults{{Source: society.Source{Layer: society.FromFile, Name: name}, Message: "it names no node; give each its name"}}
	}
	return outcomes, nil
}

// Apply makes each node's tree equal to its part of a society file, whose name gives
// its format. Each node expands variables from its own environment. One that the
// file does not list takes only the society's limits and rules.
//
// All nodes try the file first. If one refuses it or cannot be reached, or one of
// the file is not running, nothing changes and the error says why. Otherwise the
// error is nil, and each outcome has its own: a node can still fail after its trial.
func (n *Node) Apply(ctx context.Context, name string, text []byte, cause string) ([]Outcome, error) {
	outcomes, err := n.Diff(ctx, name, text)
	if err != nil {
		return nil, err
	}
	var nodes []string
	var refusals []error
	for _, o := range outcomes {
		if nodes = append(nodes, o.Node); o.Err != nil {
			refusals = append(refusals, onNode(o.Node, o.Err))
		}
	}
	if len(refusals) > 0 {
		return nil, errors.Join(refusals...)
	}
	req := society.Request{Cause: cause}
	outcomes = inParallel(nodes, len(nodes), func(node string) (o Outcome) {
		if node != n.Name() {
			o = n.applyTo(ctx, node, name, text, req)
		}
		return o
	})
	// This node goes last, since the file may take its links away.
	if i := slices.Index(nodes, n.Name()); i >= 0 {
		outcomes[i] = n.applyTo(ctx, n.Name(), name, text, req)
	}
	return outcomes, nil
}

func (n *Node) applyTo(ctx context.Context, node, name string, text []byte, req society.Request) Outcome {
	result, err := n.Configuration(node).change(ctx, req, &configpb.Request{Verb: configpb.Request_APPLY, Name: name, Body: text})
	return Outcome{node, result, err}
}

// nodesOfFile reads a file as a node that joins would, so this one is always among them.
func (n *Node) nodesOfFile(name string, text []byte) (nodes []string, err error) {
	if name == "" {
		return nil, fault.Invalid.New("the file has no name")
	}
	p := *n.program
	p.File, p.FileText = name, append([]byte{}, text...)
	p.Flags.Name, p.Flags.Join = n.Name(), []string{n.GossipAddress()}
	config, err := p.load()
	if err != nil {
		return nil, err
	}
	for _, node := range config.Nodes() {
		nodes = append(nodes, node.Name)
	}
	return nodes, nil
}

// Export is a society's configuration as a file that starts it.
type Export struct {
	// File has variables as they were written, and no secret.
	File []byte
	// Notes say what needs attention, such as nodes that disagree on the society's limits.
	Notes []string
	// Missing are the nodes that have failed, or left with agents. The file lacks them.
	Missing []string
}

// Export gathers the trees of the live nodes, and fails unless all answer.
func (n *Node) Export(ctx context.Context, format society.Format) (e Export, err error) {
	live := n.liveNodes()
	parts, err := askNodes(live, func(node string) ([]byte, error) {
		return callConfig[json.RawMessage](ctx, n.Configuration(node), &configpb.Request{Verb: configpb.Request_EXPORT})
	})
	if err != nil {
		return e, err
	}
	e.File, e.Notes, err = society.JoinExports(parts, format)
	for _, m := range n.Members() {
		switch {
		case slices.Contains(live, m.Name):
		case m.Status == cluster.Left && n.Count(m.Name) == 0:
			e.Notes = append(e.Notes, fmt.Sprintf("node %s has left, so the file lacks it and any agents that it declares", m.Name))
		default:
			e.Missing = append(e.Missing, m.Name)
		}
	}
	return e, err
}
