package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/society"
)

// SetEndpoint replaces the configured settings of an endpoint on the named nodes, or
// else on this one. Those that are zero go back to the program's. After nil they are
// stored, and apply; stages that were running may not have finished. An error names
// each node that has not confirmed the change, and the others have made it.
func (n *Node) SetEndpoint(ctx context.Context, name string, s flow.Settings, nodes ...string) error {
	attributes, err := attributesOf(s)
	if err != nil {
		return fault.Invalid.New("endpoint %s: %v", name, err)
	}
	edit := society.Edit{Op: society.Replace, Type: society.TypeEndpoint, Name: name}
	if s == (flow.Settings{}) {
		edit.Op = society.Remove
	}
	if len(nodes) == 0 {
		nodes = []string{n.Name()}
	}
	var errs []error
	for _, on := range nodes {
		if err := n.editAt(ctx, on, edit, attributes); err != nil {
			errs = append(errs, fmt.Errorf("node %s: %w", on, err))
		}
	}
	return errors.Join(errs...)
}

// ownEndpointSettings is for [society.Catalog].
func (p *program) ownEndpointSettings() map[string]any {
	all := map[string]any{}
	for _, e := range p.Endpoints {
		all[e.Name()] = flowing.DefinitionOf(flowing.Endpoint[flow.Settings](e)).Settings
	}
	return all
}

func (p *program) hasEndpoint(name string) bool {
	return slices.ContainsFunc(p.Endpoints, func(e flow.Endpoint) bool { return e.Name() == name })
}

// endpointSettings passes over the entries that an earlier build left for endpoints of its own.
func (p *program) endpointSettings(config society.Node) (map[string]flow.Settings, error) {
	all := map[string]flow.Settings{}
	for _, e := range config.Endpoints {
		if !p.hasEndpoint(e.Name) {
			continue
		}
		var s flow.Settings
		err := params.Apply(e.Settings, &s)
		if err == nil {
			err = s.Check()
		}
		if err != nil { // a variable has changed since it was stored
			return nil, fmt.Errorf("the stored settings of endpoint %q: %w", e.Name, err)
		}
		all[e.Name] = s
	}
	return all, nil
}

// configureEndpoints comes before the node joins, so that it never offers one that is stopped.
func (s *starter) configureEndpoints(context.Context) error {
	for _, e := range s.self.Endpoints {
		if !s.hasEndpoint(e.Name) {
			s.n.logger.Warn("the configuration has settings for an endpoint that this build lacks; config remove drops them", "endpoint", e.Name)
		}
	}
	settings, err := s.endpointSettings(s.self)
	if len(settings) > 0 {
		s.n.flows.Configure(settings)
	}
	return err
}
