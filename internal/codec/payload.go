package codec

import (
	"fmt"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
)

// Payload is a message that its sender can no longer change: either a value
// with nothing to change it through, or bytes, or from [Prepared] both. The zero Payload is no message.
type Payload struct {
	Type  *Type
	value any
	data  []byte
}

// Pack makes a payload of msg. If shared is set, the sender has promised not
// to change msg, and it is copied only if it might otherwise arrive differently
// on this node than on another.
func (r *Registry) Pack(msg any, shared bool) (Payload, error) {
	var p Payload
	err := r.PackInto(&p, nil, nil, msg, shared)
	return p, err
}

// Pass makes p the payload of msg, if that is a flat value of the type guessed.
func (p *Payload) Pass(guess *Type, msg any) bool {
	if guess == nil || !guess.passes || reflect.TypeOf(msg) != guess.listed {
		return false
	}
	p.Type, p.value = guess, msg
	return true
}

// PackInto is [Registry.Pack] for a sender that has a guess at the type, and a
// buffer to encode in. Either may be nil. The payload must be a zero one.
func (r *Registry) PackInto(p *Payload, guess *Type, buf []byte, msg any, shared bool) (err error) {
	t := guess
	if t == nil || reflect.TypeOf(msg) != t.listed || t.pointer && reflect.ValueOf(msg).IsNil() {
		if t, err = r.typeOf(msg); err != nil {
			return err
		}
		if msg, err = t.inForm(msg); err != nil {
			return err
		}
	}
	switch {
	case t.passes:
		p.value = msg
	case shared && !t.shape.opaque:
		p.value, err = msg, t.shape.checkDepth(msg)
	default:
		p.data, err = t.encode(buf, msg)
	}
	if err != nil {
		*p = Payload{}
		return fault.Invalid.New("cannot encode %s: %v", t.Name, err)
	}
	p.Type = t
	return nil
}

// Encoded returns the payload whose encoding is data, which it keeps.
func Encoded(t *Type, data []byte) Payload { return Payload{Type: t, data: data} }

// Prepared is [Encoded] for a payload that many will read. A flat message is decoded
// here, once, and each reader gets that value or a copy of it.
func Prepared(t *Type, data []byte) Payload {
	p := Encoded(t, data)
	switch {
	case t == nil || len(data) == 0:
	case t.flat != nil:
		if model := reflect.New(t.elem); t.flat.read(data, model.UnsafePointer()) {
			p.value = model.Interface()
		}
	case t.passes && t.shape.record != nil:
		if value, err := t.decode(data); err == nil {
			p.value = value
		}
	}
	return p
}

// Small is the longest encoding that [Payload.Set] copies.
const Small = 1 << 10

// Set makes p the same message as from. It copies a small encoding, into p's old
// buffer if that fits well, and shares a large one.
func (p *Payload) Set(from *Payload) {
	p.Type, p.value = from.Type, from.value
	switch n := len(from.data); {
	case n == 0:
		p.data = nil
	case n > Small || from.value != nil:
		p.data = from.data
	case cap(p.data) > n+n/2+16:
		p.data = slices.Clone(from.data)
	default:
		p.data = append(p.data[:0], from.data...)
	}
}

// Clear lets go of the message, and keeps a buffer that [Payload.Set] has made.
// It writes to both ends of that, which brings it into the cache for its next use.
func (p *Payload) Clear() {
	shared := p.value != nil
	p.value = nil
	if n := len(p.data); n > Small || shared {
		p.data = nil
	} else if n > 0 {
		p.data[0], p.data[n-1] = 0, 0
	}
}

// Value returns the message. Unless it is flat or shared, each call makes a new copy.
func (p *Payload) Value() (any, error) {
	switch {
	case p.value == nil:
		return p.Type.decode(p.data)
	case p.data != nil && p.Type.flat != nil:
		own := reflect.New(p.Type.elem)
		own.Elem().Set(reflect.ValueOf(p.value).Elem())
		p.Type.flat.detach(own.UnsafePointer())
		return own.Interface(), nil
	}
	return p.value, nil
}

// Size returns about how many bytes the message holds.
func (p *Payload) Size() int {
	if p.value == nil || p.data != nil || p.Type.refused {
		return len(p.data)
	}
	switch t := p.Type; {
	case t.shape.fixed:
		return t.size
	case t.shape.record != nil:
		return t.size + t.shape.record.textSize(p.value)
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
	if p.value == nil || p.data != nil || p.Type.refused {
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
