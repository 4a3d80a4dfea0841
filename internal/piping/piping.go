// Package piping joins package pipeline, in which users define stages, to the node
// that runs them, without either exporting the joint.
package piping

import (
	"context"
	"reflect"
)

// Sort says what a stage does with its items.
type Sort string

// The sorts.
const (
	Source Sort = "source"
	Map    Sort = "map"
	Filter Sort = "filter"
	Expand Sort = "expand"
	Batch  Sort = "batch"
	Sink   Sort = "sink"
)

// Definition is all that a node knows of a stage.
type Definition struct {
	Name string
	Sort Sort
	// In is nil for a source, and Out for a sink.
	In, Out reflect.Type
	// Apply returns what becomes of an item, which must be an In. A batch has Join
	// in its place, and a source has Read.
	Apply func(ctx context.Context, item any) ([]any, error)
	Join  func(items []any) any
	// Read goes on from a position, or from the beginning for an empty one.
	Read func(ctx context.Context, position []byte) (Reading, error)
	// Err is why no node can take the stage.
	Err error
}

// Reading is the result of one call of a source.
type Reading struct {
	Items    []any
	Position []byte
	Ended    bool
}

// Takes reports whether an item of a type can be given to the stage.
func (d *Definition) Takes(t reflect.Type) bool {
	return d.In != nil && t != nil && (t == d.In || d.In.Kind() == reflect.Interface && t.Implements(d.In))
}

// Stage underlies pipeline.Stage.
type Stage struct{ definition *Definition }

// NewStage wraps a definition.
func NewStage(d Definition) Stage { return Stage{&d} }

// DefinitionOf is the inverse of [NewStage]. It returns nil for the zero Stage.
func DefinitionOf(s Stage) *Definition { return s.definition }
