package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/runtime/protoiface"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/rove-agents/rove/internal/fault"
)

// Type is a message type under its wire name.
type Type struct {
	Name    string
	listed  reflect.Type             // the form in which it arrives; nil if unknown here
	elem    reflect.Type             // listed, without its pointer
	proto   protoreflect.MessageType // nil for a plain Go type
	methods *protoiface.Methods
	flat    *flatProto // or nil
	shape   shape
	key     uintptr // of listed
	size    int     // of elem
	nests   bool    // a protobuf message that has others in it, or required fields
	pointer bool    // listed is
	passes  bool    // a value of it needs no copy
	// refused marks the type of a message that could not be sent.
	refused bool
}

// unencodable stands in for a message that turned out, after it was sent, not
// to encode. Its payload is the cause, so the receiver fails that one message.
var unencodable = &Type{Name: "rove.unencodable"}

func newType(sample any, name string) (*Type, error) {
	if sample == nil {
		return nil, errors.New("a listed message type is nil")
	}
	t := &Type{Name: name, listed: reflect.TypeOf(sample)}
	t.elem = t.listed
	if t.listed.Kind() == reflect.Pointer {
		t.elem, t.pointer = t.listed.Elem(), true
	}
	own := t.elem.String()
	switch m, ok := sample.(proto.Message); {
	case t.elem == reflect.TypeFor[dynamicpb.Message]():
		return nil, errors.New("a dynamic protobuf message has no Go type of its own; send it in an anypb.Any")
	case isGenerated(t.listed):
		t.proto, own = m.ProtoReflect().Type(), string(m.ProtoReflect().Descriptor().FullName())
		t.nests, t.methods = nests(m.ProtoReflect()), m.ProtoReflect().ProtoMethods()
		if !t.nests {
			t.flat = flatProtoOf(t.elem, m.ProtoReflect().Descriptor())
		}
	case ok, isProto(reflect.PointerTo(t.listed)) && !isGenerated(reflect.PointerTo(t.listed)):
		return nil, fmt.Errorf("message type %s embeds a protobuf message; give the field a name", t.listed)
	case isProto(reflect.PointerTo(t.listed)):
		return nil, fmt.Errorf("message type %s is a protobuf message; list it as a pointer", t.listed)
	default:
		var err error
		if t.shape, err = inspect(t.elem, true); err != nil {
			return nil, fmt.Errorf("message type %s: %w", t.listed, err)
		}
	}
	t.key, t.size, t.passes = typeKey(sample), int(t.elem.Size()), t.shape.flat && t.listed == t.elem
	if name == "" {
		t.Name = own
	}
	if len(t.Name) > MaxTypeName {
		return nil, fmt.Errorf("the name of message type %.60s… is over %d bytes long; give it another with agent.Named", own, MaxTypeName)
	}
	return t, nil
}

func nests(m protoreflect.Message) bool {
	d := m.Descriptor()
	for i := range d.Fields().Len() {
		if d.Fields().Get(i).Message() != nil {
			return true
		}
	}
	methods := m.ProtoMethods()
	return d.RequiredNumbers().Len()+d.ExtensionRanges().Len() > 0 || methods == nil || methods.Marshal == nil || methods.Unmarshal == nil
}

// typeKey identifies the type of v by a number, which is quicker to look up and
// to compare than a [reflect.Type].
func typeKey(v any) uintptr {
	if v == nil {
		return 0
	}
	return keyOf(reflect.TypeOf(v))
}

func keyOf(t reflect.Type) uintptr { return reflect.ValueOf(t).Pointer() }

// IsProto reports whether it is a protobuf message that this program has.
func (t *Type) IsProto() bool { return t.proto != nil }

// inForm returns msg as a value or as a pointer, whichever was listed.
func (t *Type) inForm(msg any) (any, error) {
	v := reflect.ValueOf(msg)
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
		return nil, fault.Invalid.New("a message cannot be a nil %T", msg)
	case typeKey(msg) == t.key:
		return msg, nil
	case v.Type() == t.elem:
		p := reflect.New(t.elem)
		p.Elem().Set(v)
		return p.Interface(), nil
	}
	return v.Elem().Interface(), nil
}

func (t *Type) encode(buf []byte, msg any) ([]byte, error) {
	if t.flat != nil && cap(buf) > 0 {
		if out, ok := t.flat.append(buf, reflect.ValueOf(msg).UnsafePointer()); ok {
			return out, nil
		}
	}
	if t.proto != nil {
		m, _ := msg.(proto.Message)
		if cap(buf) == 0 || t.nests {
			return proto.MarshalOptions{}.MarshalAppend(buf, m)
		}
		// MarshalAppend would first walk the message for its size.
		out, err := t.methods.Marshal(protoiface.MarshalInput{Message: m.ProtoReflect(), Buf: buf})
		return out.Buf, err
	}
	return t.shape.encode(buf, msg)
}

func (t *Type) decode(data []byte) (any, error) {
	switch {
	case t == nil:
		return nil, fault.Invalid.New("the payload holds no message")
	case t == unencodable:
		return nil, fault.Invalid.New("%s", data)
	case t.listed == nil:
		return nil, fault.UnknownType.New("message type %s is not listed on this node", t.Name)
	case t.flat != nil:
		if p := reflect.New(t.elem); t.flat.read(data, p.UnsafePointer()) {
			return p.Interface(), nil
		}
		fallthrough
	case t.proto != nil:
		m, _ := reflect.TypeAssert[proto.Message](reflect.New(t.elem))
		if t.nests {
			return m, t.invalid(proto.UnmarshalOptions{Merge: true}.Unmarshal(data, m))
		}
		// Unmarshal would go on to look for required fields.
		_, err := t.methods.Unmarshal(protoiface.UnmarshalInput{
			Message: m.ProtoReflect(), Buf: data, Resolver: protoregistry.GlobalTypes, Depth: protowire.DefaultRecursionLimit,
		})
		return m, t.invalid(err)
	}
	p := reflect.New(t.elem)
	err := t.shape.decode(data, p)
	return t.listedForm(p), t.invalid(err)
}

func (t *Type) listedForm(p reflect.Value) any {
	if t.listed == t.elem {
		return p.Elem().Interface()
	}
	return p.Interface()
}

func (t *Type) invalid(err error) error {
	if err == nil {
		return nil
	}
	return fault.Invalid.New("cannot read %s: %v", t.Name, err)
}

// FromJSON builds a message from JSON, or a zero one from no text. It refuses
// fields that the type does not have.
func (t *Type) FromJSON(text []byte) (any, error) {
	p := reflect.New(t.elem)
	if len(bytes.TrimSpace(text)) == 0 {
		return t.listedForm(p), nil
	}
	if m, ok := reflect.TypeAssert[proto.Message](p); ok {
		return m, t.invalid(protojson.Unmarshal(text, m))
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields()
	err := dec.Decode(p.Interface())
	if _, more := dec.Token(); err == nil && !errors.Is(more, io.EOF) {
		err = errors.New("more text follows the JSON value")
	}
	return t.listedForm(p), t.invalid(err)
}

// ToJSON writes a message as encoding/json or protojson does, on one line.
func ToJSON(msg any) ([]byte, error) {
	m, ok := msg.(proto.Message)
	if !ok {
		return json.Marshal(msg)
	}
	text, err := protojson.Marshal(m)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}
