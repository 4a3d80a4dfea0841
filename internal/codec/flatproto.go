package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// flatProto is to protobuf what a [record] is to CBOR: a generated message of only
// singular scalars without presence. It is written to the very bytes that the
// library would write. Reading takes only those bytes, and leaves anything else,
// such as unknown fields and every error, to the library.
type flatProto struct {
	fields  []protoField // by number
	unknown uintptr      // the offset of the fields that this build does not know
}

type protoField struct {
	tag    uint64
	offset uintptr
	kind   protoreflect.Kind
}

// scalars has the Go form and the wire type of each kind of field that is handled.
var scalars = map[protoreflect.Kind]struct {
	form reflect.Kind
	wire protowire.Type
}{
	protoreflect.BoolKind: {reflect.Bool, protowire.VarintType}, protoreflect.EnumKind: {reflect.Int32, protowire.VarintType},
	protoreflect.Int32Kind: {reflect.Int32, protowire.VarintType}, protoreflect.Uint32Kind: {reflect.Uint32, protowire.VarintType},
	protoreflect.Int64Kind: {reflect.Int64, protowire.VarintType}, protoreflect.Uint64Kind: {reflect.Uint64, protowire.VarintType},
	protoreflect.Fixed32Kind: {reflect.Uint32, protowire.Fixed32Type}, protoreflect.Fixed64Kind: {reflect.Uint64, protowire.Fixed64Type},
	protoreflect.FloatKind: {reflect.Float32, protowire.Fixed32Type}, protoreflect.DoubleKind: {reflect.Float64, protowire.Fixed64Type},
	protoreflect.StringKind: {reflect.String, protowire.BytesType}, protoreflect.BytesKind: {reflect.Slice, protowire.BytesType},
}

// flatProtoOf returns nil unless every field of the struct t is accounted for.
func flatProtoOf(t reflect.Type, d protoreflect.MessageDescriptor) *flatProto {
	p := new(flatProto)
	for f := range t.Fields() {
		_, rest, _ := strings.Cut(f.Tag.Get("protobuf"), ",")
		text, _, _ := strings.Cut(rest, ",")
		number, _ := strconv.ParseInt(text, 10, 32)
		switch field := d.Fields().ByNumber(protowire.Number(number)); {
		case f.Name == "unknownFields" && f.Type == reflect.TypeFor[[]byte]():
			p.unknown = f.Offset
		case f.Name == "state" || f.Name == "sizeCache":
		case field == nil || !f.IsExported() || field.HasPresence() || field.IsList() || scalars[field.Kind()].form != f.Type.Kind():
			return nil
		default:
			p.fields = append(p.fields, protoField{protowire.EncodeTag(field.Number(), scalars[field.Kind()].wire), f.Offset, field.Kind()})
		}
	}
	if p.unknown == 0 || len(p.fields) != d.Fields().Len() {
		return nil
	}
	slices.SortFunc(p.fields, func(a, b protoField) int { return cmp.Compare(a.tag, b.tag) })
	return p
}

// detach gives a shallow copy bytes of its own.
func (p *flatProto) detach(message unsafe.Pointer) {
	for _, f := range p.fields {
		if f.kind == protoreflect.BytesKind {
			field := (*[]byte)(unsafe.Add(message, f.offset))
			*field = slices.Clone(*field)
		}
	}
}

// append reports false for a message that the library must write, or refuse.
func (p *flatProto) append(b []byte, message unsafe.Pointer) ([]byte, bool) {
	for _, f := range p.fields {
		at := unsafe.Add(message, f.offset)
		var n uint64
		switch f.kind {
		case protoreflect.StringKind:
			if s := *(*string)(at); !utf8.ValidString(s) {
				return nil, false
			} else if s != "" {
				b = append(binary.AppendUvarint(binary.AppendUvarint(b, f.tag), uint64(len(s))), s...)
			}
			continue
		case protoreflect.BytesKind:
			if s := *(*[]byte)(at); len(s) > 0 {
				b = append(binary.AppendUvarint(binary.AppendUvarint(b, f.tag), uint64(len(s))), s...)
			}
			continue
		case protoreflect.BoolKind:
			n = uint64(*(*uint8)(at))
		case protoreflect.Int32Kind, protoreflect.EnumKind:
			n = uint64(*(*int32)(at))
		case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.FloatKind:
			n = uint64(*(*uint32)(at))
		default:
			n = *(*uint64)(at)
		}
		if n == 0 {
			continue
		}
		switch b = binary.AppendUvarint(b, f.tag); protowire.Type(f.tag & 7) {
		case protowire.Fixed32Type:
			b = binary.LittleEndian.AppendUint32(b, uint32(n))
		case protowire.Fixed64Type:
			b = binary.LittleEndian.AppendUint64(b, n)
		default:
			b = binary.AppendUvarint(b, n)
		}
	}
	return b, len(*(*[]byte)(unsafe.Add(message, p.unknown))) == 0
}

// read fills a new message, and reports false if the library must do it again.
func (p *flatProto) read(b []byte, message unsafe.Pointer) bool {
	for _, f := range p.fields {
		tag, size := binary.Uvarint(b)
		if size <= 0 || tag != f.tag {
			continue
		}
		var n uint64
		switch b = b[size:]; protowire.Type(tag & 7) {
		case protowire.Fixed32Type:
			var short uint32
			short, size = protowire.ConsumeFixed32(b)
			n = uint64(short)
		case protowire.Fixed64Type:
			n, size = protowire.ConsumeFixed64(b)
		default:
			n, size = binary.Uvarint(b)
		}
		if size <= 0 {
			return false
		}
		b = b[size:]
		switch at := unsafe.Add(message, f.offset); f.kind {
		case protoreflect.StringKind:
			if n > uint64(len(b)) || !utf8.Valid(b[:n]) {
				return false
			}
			*(*string)(at), b = string(b[:n]), b[n:]
		case protoreflect.BytesKind:
			if n > uint64(len(b)) || n == 0 {
				return false
			}
			*(*[]byte)(at), b = bytes.Clone(b[:n]), b[n:]
		case protoreflect.BoolKind:
			*(*bool)(at) = n != 0
		case protoreflect.Int32Kind, protoreflect.EnumKind, protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.FloatKind:
			*(*uint32)(at) = uint32(n)
		default:
			*(*uint64)(at) = n
		}
	}
	return len(b) == 0
}
