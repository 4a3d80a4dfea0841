package codec

import (
	"errors"
	"reflect"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
)

// These functions are for a reader that knows what type it wants, so nothing is
// listed, and its type need only share fields with the writer's.

// unlisted has the Type of each Go type that has been met.
var unlisted sync.Map

func unlistedType(sample any) (*Type, error) {
	if known, ok := unlisted.Load(typeKey(sample)); ok {
		return known.(*Type), nil
	}
	t, err := newType(sample, "")
	if err == nil {
		unlisted.Store(typeKey(sample), t)
	}
	return t, err
}

// CheckType says why values like the sample cannot be encoded, or returns nil.
func CheckType(sample any) error {
	_, err := unlistedType(sample)
	return err
}

// Marshal returns a value's encoding, and the wire name that its type has by default.
func Marshal(v any) (name string, data []byte, err error) {
	if v == nil {
		return "", nil, fault.Invalid.New("a message cannot be nil")
	}
	t, err := unlistedType(v)
	if err == nil {
		_, err = t.inForm(v)
	}
	if err == nil {
		data, err = t.encode(nil, v)
	}
	if err != nil {
		return "", nil, fault.Invalid.New("%v", err)
	}
	return t.Name, data, nil
}

// Unmarshal fills the zero value that p points at.
func Unmarshal(data []byte, p any) error {
	if m, ok := p.(proto.Message); ok {
		return proto.Unmarshal(data, m)
	}
	t, err := unlistedType(p)
	if err != nil {
		return err
	}
	return t.shape.decode(data, reflect.ValueOf(p))
}

// PlainJSON shows the encoding of a plain Go value as [StateJSON] would.
func PlainJSON(data []byte) ([]byte, error) {
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	return transcribe(data, 2)
}
