package agent

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
)

// OldState is a state that was saved at an earlier version. See [Upgrader].
type OldState struct{ saved codec.Saved }

// Decode sets the fields of the struct that into points at from the saved fields
// with the same names. Others keep their values. It fails, and names the field,
// if a saved value does not fit.
func (o OldState) Decode(into any) error { return o.saved.Decode(into) }

// Bytes returns what [Snapshotter.Snapshot] wrote, or nil if fields were saved.
func (o OldState) Bytes() []byte { return o.saved.Bytes() }

// setVersion tells state the version of the struct type t, if t has one.
func setVersion(state *codec.State, t reflect.Type) error {
	switch sample := reflect.New(t).Interface().(type) {
	case Upgrader:
		var version int
		if err := fault.Guard(func() error { version = sample.StateVersion(); return nil }); err != nil {
			return fmt.Errorf("StateVersion: %w", err)
		}
		if version < 0 || version > codec.MaxStateVersion {
			return fmt.Errorf("StateVersion returns %d; it must be from 0 to %d", version, codec.MaxStateVersion)
		}
		state.SetVersion(version, func(agent any, from int, old codec.Saved) error {
			upgrader, _ := agent.(Upgrader)
			return upgrader.Upgrade(from, OldState{old})
		})
	case interface{ Upgrade(int, OldState) error }:
		return errors.New("it has an Upgrade method, but no method StateVersion() int")
	default:
		if _, ok := reflect.TypeOf(sample).MethodByName("StateVersion"); ok {
			return errors.New("a version needs both StateVersion() int and Upgrade(from int, old agent.OldState) error")
		}
	}
	return nil
}
