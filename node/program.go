package node

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/flows"
	pipes "github.com/rove-agents/rove/node/internal/pipeline"
	"github.com/rove-agents/rove/node/internal/queue"
	routing "github.com/rove-agents/rove/node/internal/route"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/society"
)

// Check returns the configuration that [Start] would run with these options, or
// everything that is wrong with it. It starts nothing.
func Check(options ...Option) (*society.Society, error) {
	p, err := newProgram(options)
	if err != nil {
		return nil, err
	}
	return p.load()
}

// program is a node's options, with what they register checked and indexed.
type program struct {
	setup.Options
	kinds   map[string]*hosting.Definition
	types   *codec.Registry
	links   map[string]mts.Plugin[mts.Link]
	aspects map[string]mts.Plugin[mts.Aspect]
	queues  *queue.Env
	routing *routing.Env
	piping  *pipes.Env
}

func newProgram(options []Option) (*program, error) {
	p := &program{kinds: map[string]*hosting.Definition{}}
	for _, option := range options {
		option(&p.Options)
	}
	p.links = byName(append(stockLinks(), p.LinkTypes...))
	p.aspects = byName(append(stockAspects(), p.AspectTypes...))

	var errs []error
	samples := slices.Clone(p.Messages)
	for _, kind := range append(p.builtInKinds(), p.Kinds...) {
		switch d := definition(kind); {
		case d == nil:
			errs = append(errs, errors.New("a kind was not made by agent.NewKind"))
		case p.kinds[d.Name] != nil:
			errs = append(errs, fmt.Errorf("two kinds are named %q", d.Name))
		default:
			p.kinds[d.Name] = d
			errs, samples = append(errs, d.Err), append(samples, d.Messages...)
		}
	}
	items, err := p.indexStages(samples)
	errs = append(errs, err, flows.Check(p.Endpoints))
	p.types, err = codec.NewRegistry(append(samples, items...)...)
	return p, errors.Join(append(errs, err)...)
}

// builtInKinds returns those that every node has.
func (p *program) builtInKinds() []agent.Kind {
	return append(p.pipelineKinds(), p.routeKind(), p.queueKind())
}

func definition(kind agent.Kind) *hosting.Definition { return hosting.DefinitionOf(hosting.Kind(kind)) }

func byName[T any](plugins []mts.Plugin[T]) map[string]mts.Plugin[T] {
	named := map[string]mts.Plugin[T]{}
	for _, plugin := range plugins {
		named[plugin.Name()] = plugin
	}
	return named
}

func settingsOf[T any](plugins map[string]mts.Plugin[T]) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for name, plugin := range plugins {
		types[name] = plugin.Settings()
	}
	return types
}

func (p *program) load() (*society.Society, error) {
	o := society.Options{Env: p.Env, Flags: p.Flags, OnDemand: p.OnDemand, Limits: p.Limits, Catalog: society.Catalog{
		Kinds: map[string]reflect.Type{}, Unsaved: map[string]error{}, Links: settingsOf(p.links), Aspects: settingsOf(p.aspects),
		Relays: p.relays(), Endpoints: p.ownEndpointSettings(),
	}}
	for name, kind := range p.kinds {
		if strings.HasPrefix(name, "rove/") { // these are declared as objects of their own
			continue
		}
		if o.Catalog.Kinds[name] = kind.Type; kind.Immovable != nil {
			o.Catalog.Unsaved[name] = kind.Immovable
		}
	}
	if p.File != "" && !p.HasEnv {
		o.Env = os.Environ()
	}
	if p.Secret != "" {
		o.Env = append(slices.Clone(o.Env), "ROVE_SECRET="+p.Secret)
	}
	if p.FileText != nil {
		return society.Parse(p.File, p.FileText, o)
	}
	return society.Load(p.File, o)
}
