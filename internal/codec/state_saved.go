package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/fxamacker/cbor/v2"
)

// A saved state is stateMark, the format's number, the form, the kind's version
// as a uvarint, and then the body.
const (
	stateMark    = 'R'
	stateFormat  = 1
	maxStateHead = 3 + binary.MaxVarintLen32

	// MaxStateVersion is the highest version that a kind can have.
	MaxStateVersion = math.MaxInt32
)

// form says what the body of a saved state is.
type form byte

const (
	formFields form = 'f' // a CBOR map from field name to value
	formOwn    form = 's' // what a Snapshotter wrote
)

// Saved is a saved state, taken apart.
type Saved struct {
	form    form
	version int
	body    []byte
}

func appendStateHead(b []byte, f form, version int) []byte {
	return binary.AppendUvarint(append(b, stateMark, stateFormat, byte(f)), uint64(version))
}

var errDamagedState = errors.New("the state is damaged: it does not begin as a saved state does")

func parseState(state []byte) (Saved, error) {
	if len(state) < 3 || state[0] != stateMark {
		return Saved{}, errDamagedState
	}
	if state[1] != stateFormat {
		return Saved{}, fmt.Errorf("the state has format %d, and this build reads only format %d", state[1], stateFormat)
	}
	f := form(state[2])
	version, n := binary.Uvarint(state[3:])
	if n <= 0 || version > MaxStateVersion || f != formFields && f != formOwn {
		return Saved{}, errDamagedState
	}
	return Saved{f, int(version), state[3+n:]}, nil
}

// Bytes returns a copy of what a [Snapshotter] wrote, or nil if none did.
func (s Saved) Bytes() []byte {
	if s.form != formOwn || len(s.body) == 0 {
		return nil
	}
	return bytes.Clone(s.body)
}

// Decode sets the fields of the struct that into points at from the saved
// fields with their names.
func (s Saved) Decode(into any) error {
	v := reflect.ValueOf(into)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("an old state decodes into a pointer to a struct, not into %T", into)
	}
	if s.form != formFields {
		return errors.New("the old state has no fields, since a Snapshot method wrote it: use its Bytes")
	}
	fields, err := appendFields(nil, v.Type().Elem(), nil)
	if err != nil {
		return err
	}
	return s.restore(fields, v.Elem(), false)
}

// restore sets the fields of v that the state has. If lenient, one whose saved
// value does not fit is left as it is.
func (s Saved) restore(fields []stateField, v reflect.Value, lenient bool) error {
	if len(s.body) == 0 || s.body[0]&cborMajor != cborMap {
		return errors.New("the state is damaged: it has no fields")
	}
	var values map[string]cbor.RawMessage
	if err := decMode.Unmarshal(s.body, &values); err != nil {
		return fmt.Errorf("the state is damaged: %w", err)
	}
	for _, f := range fields {
		if data, ok := values[f.name]; ok {
			if err := f.restore(v.FieldByIndex(f.index), data); err != nil && !lenient {
				return fmt.Errorf("field %s: %w", f.name, err)
			}
		}
	}
	return nil
}
