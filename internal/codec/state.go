package codec

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/rove-agents/rove/internal/fault"
)

// Snapshotter is an agent that writes and reads its state itself.
type Snapshotter interface {
	Snapshot() ([]byte, error)
	Restore(state []byte) error
}

// State saves and restores the agents of one Go type. Fields are saved by name,
// so they may come and go between two builds.
type State struct {
	fields []stateField
	// record is set if the type is one, with its fields' names as keys.
	record  *record
	version int
	upgrade Upgrade
}

// Upgrade finishes restoring an agent from a state of an earlier version.
type Upgrade func(agent any, from int, old Saved) error

// NewState checks that nothing of a struct type t would be lost in a snapshot.
func NewState(t reflect.Type) (*State, error) {
	s := new(State)
	if reflect.PointerTo(t).Implements(reflect.TypeFor[Snapshotter]()) {
		return s, nil
	}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct, and has no Snapshot and Restore methods", t)
	}
	var err error
	if s.fields, err = appendFields(nil, t, nil); err != nil {
		return nil, fmt.Errorf("%w (or give the kind Snapshot and Restore methods)", err)
	}
	if !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Tag != "" }) {
		s.record = recordOf(t)
	}
	return s, nil
}

// SetVersion gives the type a version other than 0. It comes before any other call.
func (s *State) SetVersion(version int, upgrade Upgrade) { s.version, s.upgrade = version, upgrade }

var stateBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Save returns the state of the agent, which is a pointer. The result is never
// empty, and equal states give equal bytes unless a type's own methods differ.
func (s *State) Save(agent any) ([]byte, error) {
	if own, ok := agent.(Snapshotter); ok {
		body, err := snapshot(own)
		if err != nil {
			return nil, err
		}
		return append(appendStateHead(make([]byte, 0, maxStateHead+len(body)), formOwn, s.version), body...), nil
	}
	out, _ := stateBuffers.Get().(*bytes.Buffer)
	defer stateBuffers.Put(out)
	out.Reset()

	head, v := appendStateHead(out.AvailableBuffer(), formFields, s.version), reflect.ValueOf(agent).Elem()
	if s.record != nil {
		out.Write(s.record.append(head, v))
		return bytes.Clone(out.Bytes()), nil
	}
	out.Write(appendHead(head, cborMap, uint64(len(s.fields))))
	for i := range s.fields {
		f := &s.fields[i]
		out.Write(f.key)
		if err := f.save(out, v.FieldByIndex(f.index)); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.name, err)
		}
	}
	return bytes.Clone(out.Bytes()), nil
}

func snapshot(agent Snapshotter) (body []byte, err error) {
	err = fault.Guard(func() (err error) { body, err = agent.Snapshot(); return err })
	return body, err
}

// Restore sets the agent from a saved state, and upgrades one of an earlier
// version. Fields that the state lacks keep their values. After an error the
// agent may be half set.
func (s *State) Restore(agent any, state []byte) error {
	saved, err := parseState(state)
	if err != nil {
		return err
	}
	switch own, isOwn := agent.(Snapshotter); {
	case saved.version > s.version:
		return fmt.Errorf("the state has version %d, and this build's kind has only version %d", saved.version, s.version)
	case saved.version < s.version:
		if err := s.restoreEarlier(agent, saved); err != nil {
			return fmt.Errorf("upgrade of the state from version %d to %d: %w", saved.version, s.version, err)
		}
		return nil
	case isOwn && saved.form == formOwn:
		return fault.Guard(func() error { return own.Restore(saved.Bytes()) })
	case isOwn:
		return errors.New("the state was saved as fields, but the kind now has a Restore method: give it a new version and an Upgrade method")
	case saved.form == formOwn:
		return errors.New("the state was saved by a Snapshot method that the kind no longer has: give it a new version and an Upgrade method")
	default:
		return saved.restore(s.fields, reflect.ValueOf(agent).Elem(), false)
	}
}

func (s *State) restoreEarlier(agent any, old Saved) error {
	if old.form == formFields {
		if err := old.restore(s.fields, reflect.ValueOf(agent).Elem(), true); err != nil {
			return err
		}
	}
	return fault.Guard(func() error { return s.upgrade(agent, old.version, old) })
}
