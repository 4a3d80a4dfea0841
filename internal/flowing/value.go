package flowing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Encode makes a value of a message or a state.
func Encode(v any) (*flowpb.Value, error) {
	if text, ok := v.(json.RawMessage); ok {
		if !json.Valid(text) {
			return nil, fault.Invalid.New("the message is not JSON: %v", json.Unmarshal(text, new(any)))
		}
		return &flowpb.Value{Form: flowpb.Value_JSON, Type: "JSON", Data: bytes.Clone(text)}, nil
	}
	name, data, err := codec.Marshal(v)
	value := &flowpb.Value{Type: name, Data: data}
	if _, ok := v.(proto.Message); ok {
		value.Form = flowpb.Value_PROTOBUF
	}
	return value, err
}

// encodeState returns nil for no state.
func encodeState(state any) (*flowpb.Value, error) {
	if state == nil {
		return nil, nil
	}
	return Encode(state)
}

// EncodeAt is the inverse of [Decode]. It makes no value of a nil, or of an empty struct.
func EncodeAt[T any](p *T) (*flowpb.Value, error) {
	_, isJSON := any(p).(*json.RawMessage)
	switch v := reflect.ValueOf(p).Elem(); {
	case v.Type() == reflect.TypeFor[struct{}]():
		return nil, nil
	case !isJSON && v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface:
		return Encode(p)
	case v.IsNil():
		return nil, nil
	}
	return Encode(*p)
}

// target returns what to decode into for *p, which it allocates if that is a pointer.
func target[T any](p *T) any {
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Pointer {
		*p, _ = reflect.TypeAssert[T](reflect.New(t.Elem()).Convert(t))
		return *p
	}
	return p
}

// CheckType says why a T cannot be a message or a state, or returns nil.
func CheckType[T any]() error { return codec.CheckType(target(new(T))) }

// Decode sets *p, which is zero, from a value. With none, it only makes sure that *p is not nil.
func Decode[T any](v *flowpb.Value, p *T) error {
	into := target(p)
	if v == nil {
		return nil
	}
	if err := decode(v, into); err != nil {
		return fault.Invalid.New("cannot read a %s as a %s: %v", v.GetType(), reflect.TypeFor[T](), err)
	}
	return nil
}

func decode(v *flowpb.Value, into any) (err error) {
	message, wantsProto := into.(proto.Message)
	// An agent's reply may have come through a node that lacks its type, and could not tell.
	isProto := v.GetForm() == flowpb.Value_PROTOBUF || wantsProto && v.GetType() == string(proto.MessageName(message))
	switch p := into.(type) {
	case *json.RawMessage:
		*p, err = JSON(v)
		return err
	case *any:
		if isProto {
			*p, err = linked(v)
			return err
		}
	}
	switch {
	case v.GetForm() == flowpb.Value_JSON && string(bytes.TrimSpace(v.GetData())) == "null":
		return nil
	case v.GetForm() == flowpb.Value_JSON && wantsProto:
		return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(v.GetData(), message)
	case v.GetForm() == flowpb.Value_JSON:
		return json.Unmarshal(v.GetData(), into)
	case isProto != wantsProto:
		return errors.New("only one of them is a protobuf message")
	}
	return codec.Unmarshal(v.GetData(), into)
}

// JSON shows a value without its Go type.
func JSON(v *flowpb.Value) ([]byte, error) {
	switch {
	case v == nil:
		return []byte("null"), nil
	case v.GetForm() == flowpb.Value_JSON:
		return bytes.Clone(v.GetData()), nil
	case v.GetForm() == flowpb.Value_PROTOBUF:
		m, err := linked(v)
		if err != nil {
			return nil, err
		}
		return codec.ToJSON(m)
	}
	return codec.PlainJSON(v.GetData())
}

func linked(v *flowpb.Value) (proto.Message, error) {
	t, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(v.GetType()))
	if err != nil {
		return nil, fmt.Errorf("this program lacks the protobuf message %s", v.GetType())
	}
	m := t.New().Interface()
	return m, proto.Unmarshal(v.GetData(), m)
}
