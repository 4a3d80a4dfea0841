package mts

import (
	"fmt"
	"reflect"

	"github.com/rove-agents/rove/internal/params"
)

// Plugin makes links or aspects of one type, as a society file lists them.
type Plugin[T any] struct {
	name     string
	settings reflect.Type
	create   func(settings []byte, env Env) (T, error)
}

// NewPlugin returns a plug-in for the entries whose "type" is name. Their other
// keys set the fields of the struct S, and unknown keys are refused. If S has a
// method Check() error, that is asked too, already when the file is checked.
func NewPlugin[S, T any](name string, create func(settings S, env Env) (T, error)) Plugin[T] {
	return Plugin[T]{name, reflect.TypeFor[S](), func(text []byte, env Env) (none T, err error) {
		var settings S
		if err := params.Apply(text, &settings); err != nil {
			return none, err
		}
		if s, ok := any(&settings).(interface{ Check() error }); ok {
			if err := s.Check(); err != nil {
				return none, err
			}
		}
		return create(settings, env)
	}}
}

// Name returns the plug-in's "type" in a society file.
func (p Plugin[T]) Name() string { return p.name }

// Settings returns the struct type of the plug-in's settings.
func (p Plugin[T]) Settings() reflect.Type { return p.settings }

// New makes one link or aspect from its settings, which are a JSON object.
func (p Plugin[T]) New(settings []byte, env Env) (T, error) {
	made, err := p.create(settings, env)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.name, err)
	}
	return made, err
}
