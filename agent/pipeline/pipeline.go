// Package pipeline makes stages of Go functions, and describes pipelines of them.
//
// A program gives its stages to node.WithStages. A pipeline lists them by name, in
// [Settings] or in a society file, and is an agent: plain Send gives it an item.
//
// Items are messages, and their types need no other listing. An error or a panic
// in a function makes that item a dead letter, and the rest go on. A function with
// several workers is called concurrently. Its context ends when its node closes.
// The stage cannot move or stop until the calls that it has begun return.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/piping"
)

// Stage is a function under the name by which pipelines know it. A fault in its
// definition is reported when a node is started with it.
//
// A stage that takes an interface takes every type that implements it.
type Stage piping.Stage

// Map returns a stage that replaces each item by another.
func Map[In, Out any](name string, f func(context.Context, In) (Out, error)) Stage {
	return applying(name, piping.Map, reflect.TypeFor[Out](), f == nil, func(ctx context.Context, item In) ([]any, error) {
		out, err := f(ctx, item)
		return []any{out}, err
	})
}

// Filter returns a stage that passes on, unchanged, the items for which keep is true.
func Filter[T any](name string, keep func(context.Context, T) (bool, error)) Stage {
	return applying(name, piping.Filter, reflect.TypeFor[T](), keep == nil, func(ctx context.Context, item T) ([]any, error) {
		if ok, err := keep(ctx, item); !ok || err != nil {
			return nil, err
		}
		return []any{item}, nil
	})
}

// Expand returns a stage that replaces each item by any number of others.
func Expand[In, Out any](name string, f func(context.Context, In) ([]Out, error)) Stage {
	return applying(name, piping.Expand, reflect.TypeFor[Out](), f == nil, func(ctx context.Context, item In) ([]any, error) {
		out, err := f(ctx, item)
		return boxed(out), err
	})
}

// Sink returns a stage that ends a pipeline.
func Sink[T any](name string, f func(context.Context, T) error) Stage {
	return applying(name, piping.Sink, nil, f == nil, func(ctx context.Context, item T) ([]any, error) { return nil, f(ctx, item) })
}

// Batch returns a stage that gathers items into a []T, by [Step.Size] and [Step.Within].
func Batch[T any](name string) Stage {
	return define(piping.Definition{
		Name: name, Sort: piping.Batch, In: reflect.TypeFor[T](), Out: reflect.TypeFor[[]T](),
		Join: func(items []any) any {
			batch := make([]T, len(items))
			for i, item := range items {
				batch[i], _ = item.(T)
			}
			return batch
		},
	}, false)
}

// Source returns a stage that begins a pipeline. Whenever there is room, read
// returns the next few items and advances the position, which is zero at first and
// follows the rules for an agent's state. With the last items, or after them, it
// returns [io.EOF].
//
// It should return soon, with no items if there are none yet; it is then called
// again in 50 ms. After any other error its items and its change of the position
// are dropped, and it is called again in a second.
func Source[T, Position any](name string, read func(ctx context.Context, at *Position) ([]T, error)) Stage {
	type saved struct{ At Position }
	state, err := codec.NewState(reflect.TypeFor[saved]())
	return define(piping.Definition{
		Name: name, Sort: piping.Source, Out: reflect.TypeFor[T](), Err: err,
		Read: func(ctx context.Context, position []byte) (r piping.Reading, err error) {
			var s saved
			if len(position) > 0 {
				if err := state.Restore(&s, position); err != nil {
					return r, fmt.Errorf("cannot read its position: %w", err)
				}
			}
			items, err := read(ctx, &s.At)
			if r.Ended = errors.Is(err, io.EOF); err != nil && !r.Ended {
				return r, err
			}
			r.Items = boxed(items)
			r.Position, err = state.Save(&s)
			return r, err
		},
	}, read == nil)
}

// Name returns the stage's name.
func (s Stage) Name() string {
	if d := piping.DefinitionOf(piping.Stage(s)); d != nil {
		return d.Name
	}
	return ""
}

func applying[In any](name string, sort piping.Sort, out reflect.Type, missing bool, f func(context.Context, In) ([]any, error)) Stage {
	return define(piping.Definition{
		Name: name, Sort: sort, In: reflect.TypeFor[In](), Out: out,
		Apply: func(ctx context.Context, item any) ([]any, error) {
			in, _ := item.(In)
			return f(ctx, in)
		},
	}, missing)
}

func define(d piping.Definition, missing bool) Stage {
	if missing {
		d.Err = errors.New("its function is nil")
	} else if d.Out != nil && d.Out.Kind() == reflect.Interface && d.Sort != piping.Filter {
		d.Err = fmt.Errorf("it gives the interface %v, so what follows it cannot be checked; give a concrete type", d.Out)
	}
	if err := errors.Join(names.CheckNode(d.Name), d.Err); err != nil {
		d.Err = fmt.Errorf("stage %q: %w", d.Name, err)
	}
	return Stage(piping.NewStage(d))
}

func boxed[T any](items []T) []any {
	all := make([]any, len(items))
	for i, item := range items {
		all[i] = item
	}
	return all
}
