package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

// aim gives an edit its object, and returns the nodes that are to make it.
func (r *remote) aim(ctx context.Context, e *editing, s selector) (nodes []string, err error) {
	if s.typ == society.TypeLimits && e.node == "" && !e.all {
		s.typ = society.TypeSocietyLimits
	}
	if e.Count > 0 {
		s.typ = cmp.Or(s.typ, society.TypeAgent)
	}
	switch e.Type, e.Name = s.typ, s.name; {
	case s.typ == society.TypeSociety:
		return nil, errors.New("the society's own keys change only in its file, at a start")
	case s.typ == society.TypeNode && e.Op == society.Add:
		return nil, errors.New("a node joins when it runs; start it with run --name NAME --join ADDR")
	case e.Op == society.Add && !slices.Contains(namedTypes(), s.typ):
		return nil, errors.New("say what to add: an agent, a queue, a route, a pipeline, a link, an aspect, a keystore, a truststore or a rule, as in: add agent NAME kind=KIND")
	case e.Op != society.Add && s.name == "" && s.typ != society.TypeNode && (s.typ == "" || slices.Contains(namedTypes(), s.typ)):
		return nil, fmt.Errorf("say which %s, as in %s:NAME", cmp.Or(s.typ, "object"), cmp.Or(s.typ, society.TypeAgent))
	case e.Count > 0 && s.typ != society.TypeAgent:
		return nil, errors.New("--count is for agents")
	case e.node != "" && (e.Op == society.Add || e.Op == society.Replace && s.typ != "" && s.typ != society.TypeNode):
		return []string{e.node}, nil
	case e.Op == society.Add && s.typ == society.TypeAgent:
		nodes = []string{cmp.Or(homeFor(needsOf(e.Body), r.view.Members), r.view.Node)}
	case e.Op == society.Add && s.typ.Kind() != "":
		needs := admin.Declaration{Kind: s.typ.Kind(), Requires: needsOf(e.Body).Requires}
		nodes = []string{cmp.Or(homeFor(needs, r.view.Members), r.view.Node)}
	case e.Op == society.Add:
		nodes = r.liveNodes()
	default:
		if nodes, err = r.holders(ctx, e, s); err != nil {
			return nil, err
		}
	}
	e.all = e.all || e.node == "" && (e.Type == society.TypeRule || e.Type == society.TypeSocietyLimits)
	switch {
	case e.Type == society.TypeNode && e.Op == society.Remove:
		return nil, errors.New("a node leaves by drain, or by forget if it has failed")
	case e.Type == society.TypeAgent && e.all:
		return nil, errors.New("an agent has one home, so it takes no --all")
	case hasHome(e.Type) && e.all:
		return nil, fmt.Errorf("a %s has one home, so it takes no --all", e.Type)
	case len(nodes) > 1 && !e.all:
		return nil, fmt.Errorf("that could be on any of %s; give --node or --all", strings.Join(nodes, ", "))
	}
	return nodes, nil
}

// hasHome reports whether objects of a type declare agents, so that only one node has each.
func hasHome(t society.Type) bool { return t == society.TypeAgent || t.Kind() != "" }

// holders returns the nodes that have an object, and settles its type.
func (r *remote) holders(ctx context.Context, e *editing, s selector) (nodes []string, err error) {
	if e.Count > 0 {
		s.name += "-0"
	}
	found, err := r.find(ctx, s, e.node)
	if len(found) == 0 || err != nil && !hasHome(found[0].Type) { // a silent node cannot be its home too
		return nil, err
	}
	if e.Type = found[0].Type; e.Type == society.TypeNode {
		e.Name = ""
	}
	for _, o := range found {
		nodes = append(nodes, o.Node)
	}
	return nodes, nil
}

// needsOf reads what decides an agent's home. Its faults are for the node to report.
func needsOf(body []byte) admin.Declaration {
	var needs struct {
		Kind     string            `yaml:"kind"`
		Requires map[string]string `yaml:"requires"`
	}
	_ = yaml.Unmarshal(body, &needs)
	return admin.Declaration{Kind: needs.Kind, Requires: needs.Requires}
}
