package codec

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
)

// Snapshotter is an agent that writes and reads its state itself.
type Snapshotter interface {
	Snapshot() ([]byte, error)
	Restore(state []byte) error
}

// State saves and restores the agents of one Go type. The state is a CBOR map
// from field name to value, so fields may come and go between two builds.
type State struct {
	fields []stateField
}

type stateField struct {
	name  string
	index []int
	proto bool
	shape shape
}

// NewState checks that nothing of a struct type t would be lost in a snapshot.
func NewState(t reflect.Type) (*State, error) {
	s := new(State)
	if reflect.PointerTo(t).Implements(reflect.TypeFor[Snapshotter]()) {
		return s, nil
	}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct, and has no Snapshot and Restore methods", t)
	}
	if err := s.addFields(t, nil); err != nil {
		return nil, fmt.Errorf("%w (or give the kind Snapshot and Restore methods)", err)
	}
	return s, nil
}

func (s *State) addFields(t reflect.Type, outer []int) error {
	for f := range t.Fields() {
		field := stateField{name: f.Name, index: slices.Concat(outer, f.Index), proto: isGenerated(f.Type)}
		switch {
		case f.Name == "_" || f.Tag.Get("rove") == "-":
			continue
		case !visible(f):
			return errUnexported(f.Name)
		case !f.IsExported():
			if err := s.addFields(f.Type, field.index); err != nil {
				return err
			}
			continue
		case slices.ContainsFunc(s.fields, func(old stateField) bool { return old.name == f.Name }):
			return fmt.Errorf("two fields are named %s", f.Name)
		case !field.proto:
			in := inspector{open: map[reflect.Type]bool{}}
			if err := in.visit(f.Type, f.Name); err != nil {
				return err
			}
			field.shape.endless = in.endless
		}
		s.fields = append(s.fields, field)
	}
	return nil
}

// Save returns the state of the agent, which is a pointer.
func (s *State) Save(agent any) (state []byte, err error) {
	if own, ok := agent.(Snapshotter); ok {
		err = fault.Guard(func() (err error) { state, err = own.Snapshot(); return err })
		return state, err
	}
	values := make(map[string]cbor.RawMessage, len(s.fields))
	for _, f := range s.fields {
		if values[f.name], err = f.save(reflect.ValueOf(agent).Elem().FieldByIndex(f.index)); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.name, err)
		}
	}
	return encMode.Marshal(values)
}

func (f *stateField) save(v reflect.Value) ([]byte, error) {
	if m, ok := reflect.TypeAssert[proto.Message](v); ok && f.proto && !v.IsNil() {
		data, err := proto.Marshal(m)
		if err != nil {
			return nil, err
		}
		return encMode.Marshal(data)
	}
	return f.shape.encode(nil, v.Addr().Interface())
}

// Restore sets the agent's fields from a saved state. Fields that the state
// lacks keep their values.
func (s *State) Restore(agent any, state []byte) error {
	if own, ok := agent.(Snapshotter); ok {
		return fault.Guard(func() error { return own.Restore(state) })
	}
	var values map[string]cbor.RawMessage
	if err := decMode.Unmarshal(state, &values); err != nil {
		return err
	}
	for _, f := range s.fields {
		if data, ok := values[f.name]; ok {
			if err := f.restore(reflect.ValueOf(agent).Elem().FieldByIndex(f.index), data); err != nil {
				return fmt.Errorf("field %s: %w", f.name, err)
			}
		}
	}
	return nil
}

func (f *stateField) restore(v reflect.Value, data []byte) error {
	v.SetZero()
	if !f.proto {
		return f.shape.decode(data, v.Addr())
	}
	var encoded *[]byte
	if err := decMode.Unmarshal(data, &encoded); err != nil || encoded == nil {
		return err
	}
	v.Set(reflect.New(v.Type().Elem()))
	m, _ := reflect.TypeAssert[proto.Message](v)
	return proto.Unmarshal(*encoded, m)
}
