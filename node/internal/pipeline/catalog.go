// Package pipeline runs pipelines. A pipeline is a [head], which bears its name, and
// a [stage] for each step. All are relays that acknowledge an input only once what
// came of it has been acknowledged, so the head knows when the pipeline is empty.
package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/piping"
)

// Catalog is the stages that a program has, by name.
type Catalog map[string]*piping.Definition

// NewCatalog checks and indexes stages.
func NewCatalog(stages []pipeline.Stage) (Catalog, error) {
	c := Catalog{}
	var errs []error
	for _, stage := range stages {
		switch d := piping.DefinitionOf(piping.Stage(stage)); {
		case d == nil:
			errs = append(errs, errors.New("a stage was not made by package pipeline"))
		case c[d.Name] != nil:
			errs = append(errs, fmt.Errorf("two stages are named %q", d.Name))
		default:
			c[d.Name], errs = d, append(errs, d.Err)
		}
	}
	return c, errors.Join(errs...)
}

// Messages returns samples of the stages' items, but for those that have been given
// a wire name among the listed.
func (c Catalog) Messages(listed []any) (samples []any) {
	named := map[reflect.Type]bool{}
	for _, sample := range listed {
		if n, ok := sample.(codec.Named); ok {
			named[reflect.TypeOf(n.Sample)] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		for _, t := range []reflect.Type{c[name].In, c[name].Out} {
			switch {
			case t == nil || t.Kind() == reflect.Interface || named[t]:
			case t.Kind() == reflect.Pointer:
				samples = append(samples, reflect.New(t.Elem()).Interface())
			default:
				samples = append(samples, reflect.Zero(t).Interface())
			}
		}
	}
	return samples
}
