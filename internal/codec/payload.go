package codec

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
)

// Payload is a message that its sender can no longer change: either a value
// with nothing to change it through, or bytes. The zero Payload is no message.
type Payload struct {
	Type  *Type
	value any
	data  []byte
}

// Pack makes a payload of msg. If shared is set, the sender has promised not
// to change msg, and it is copied only if it might otherwise arrive differently
// on this node than on another.
func (r *Registry) Pack(msg any, shared bool) (Payload, error) {
	t, err := r.typeOf(msg)
	if err != nil {
		return Payload{}, err
	}
	if t.passes && typeKey(msg) == t.key {
		return Payload{Type: t, value: msg}, nil
	}
	if msg, err = t.inForm(msg); err != nil {
		return Payload{}, err
	}
	if t.passes {
		return Payload{Type: t, value: msg}, nil
	}
	if shared && !t.shape.opaque {
		if err = t.shape.checkDepth(msg); err == nil {
			return Payload{Type: t, value: msg}, nil
		}
	} else {
		var data []byte
		if data, err = t.encode(nil, msg); err == nil {
			return Payload{Type: t, data: data}, nil
		}
	}
	return Payload{}, fault.Invalid.New("cannot encode %s: %v", t.Name, err)
}

// Encoded returns the payload whose encoding is data, which it keeps.
func Encoded(t *Type, data []byte) Payload { return Payload{Type: t, data: data} }

// Value returns the message. Unless it is flat or shared, each call makes a new copy.
func (p *Payload) Value() (any, error) {
	if p.value != nil {
		return p.value, nil
	}
	return p.Type.decode(p.data)
}

// Size returns about how many bytes the message holds.
func (p *Payload) Size() int {
	if p.value == nil || p.Type.refused {
		return len(p.data)
	}
	switch t := p.Type; {
	case t.shape.fixed:
		return t.size
	case t.shape.record != nil:
		return t.size + t.shape.record.textSize(reflect.Indirect(reflect.ValueOf(p.value)))
	case t.proto != nil:
		m, _ := p.value.(proto.Message)
		return proto.Size(m)
	default:
		return t.size + indirectSize(reflect.ValueOf(p.value))
	}
}

// Encode returns the message's bytes, which must not be changed, and the type
// under which to send them. They may be in *scratch, which it grows as needed.
func (p *Payload) Encode(scratch *[]byte) (*Type, []byte) {
	if p.value == nil || p.Type.refused {
		return p.Type, p.data
	}
	data, err := p.Type.encode((*scratch)[:0], p.value)
	if err != nil {
		return unencodable, fmt.Appendf(nil, "cannot encode %s: %v", p.Type.Name, err)
	}
	*scratch = data
	return p.Type, data
}

// indirectSize returns the bytes that v refers to, beyond its own.
func indirectSize(v reflect.Value) (size int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer:
		if !v.IsNil() {
			return int(v.Elem().Type().Size()) + indirectSize(v.Elem())
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && v.Type() != timeType; i++ {
			size += indirectSize(v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		elem := v.Type().Elem()
		if v.Kind() == reflect.Slice {
			size = v.Len() * int(elem.Size())
		}
		for i := 0; i < v.Len() && !isScalar(elem.Kind()); i++ {
			size += indirectSize(v.Index(i))
		}
	case reflect.Map:
		size = v.Len() * int(v.Type().Key().Size()+v.Type().Elem().Size())
		for it := v.MapRange(); it.Next(); {
			size += indirectSize(it.Key()) + indirectSize(it.Value())
		}
	default:
	}
	return size
}

// Unsendable returns a payload for a message that [Registry.Pack] refused, so
// that it can be handed back to its sender. It does not survive encoding.
func Unsendable(msg any) Payload {
	return Payload{Type: &Type{Name: fmt.Sprintf("%T", msg), refused: true}, value: msg}
}

// Sendable reports false for the zero payload, and for one from [Unsendable].
func (p *Payload) Sendable() bool { return p.Type != nil && !p.Type.refused }
