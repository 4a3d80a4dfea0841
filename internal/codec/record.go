package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"strings"
	"unsafe"

	"github.com/fxamacker/cbor/v2"
)

// record is a struct of only numbers, booleans and strings, which is what most
// messages are. It is written to the very bytes that the CBOR library would
// write, several times as fast. Reading takes only those bytes, and leaves
// anything else, such as another build's fields, to the library.
type record struct {
	head    []byte
	fields  []recordField
	strings []uintptr // the offsets of the string fields
}

type recordField struct {
	key  []byte // encoded
	kind reflect.Kind
}

// The first bytes of CBOR items.
const (
	cborUnsigned, cborNegative, cborText, cborMap = 0x00, 0x20, 0x60, 0xa0
	cborFalse, cborTrue, cborFloat32, cborFloat64 = 0xf4, 0xf5, 0xfa, 0xfb
)

// recordOf returns nil if t is not such a struct.
func recordOf(t reflect.Type) *record {
	if t.Kind() != reflect.Struct || hasOwnFormat(t) {
		return nil
	}
	r := &record{head: appendHead(nil, cborMap, uint64(t.NumField()))}
	for f := range t.Fields() {
		kind, key := f.Type.Kind(), cmp.Or(tagOf(f), f.Name)
		if !f.IsExported() || f.Anonymous || key == "-" || strings.Contains(key, ",") || hasOwnFormat(f.Type) || !isScalar(kind) && kind != reflect.String {
			return nil
		}
		if kind == reflect.String {
			r.strings = append(r.strings, f.Offset)
		}
		r.fields = append(r.fields, recordField{append(appendHead(nil, cborText, uint64(len(key))), key...), kind})
	}
	return r
}

func hasOwnFormat(t reflect.Type) bool {
	return encodesItself(t) || reflect.PointerTo(t).Implements(reflect.TypeFor[cbor.Unmarshaler]())
}

func appendHead(b []byte, major byte, n uint64) []byte {
	switch {
	case n < 24:
		return append(b, major|byte(n))
	case n <= math.MaxUint8:
		return append(b, major|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(b, major|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(b, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(b, major|27), n)
}

func (r *record) append(b []byte, v reflect.Value) []byte {
	b = append(b, r.head...)
	for i, f := range r.fields {
		b = append(b, f.key...)
		switch field := v.Field(i); {
		case f.kind == reflect.String:
			b = append(appendHead(b, cborText, uint64(field.Len())), field.String()...)
		case f.kind == reflect.Bool && field.Bool():
			b = append(b, cborTrue)
		case f.kind == reflect.Bool:
			b = append(b, cborFalse)
		case f.kind == reflect.Float32:
			b = binary.BigEndian.AppendUint32(append(b, cborFloat32), math.Float32bits(float32(field.Float())))
		case f.kind == reflect.Float64:
			b = binary.BigEndian.AppendUint64(append(b, cborFloat64), math.Float64bits(field.Float()))
		case f.kind >= reflect.Uint:
			b = appendHead(b, cborUnsigned, field.Uint())
		case field.Int() < 0:
			b = appendHead(b, cborNegative, uint64(^field.Int()))
		default:
			b = appendHead(b, cborUnsigned, uint64(field.Int()))
		}
	}
	return b
}

// cutHead splits off an item's first byte and the number that goes with it.
func cutHead(data []byte) (first byte, n uint64, rest []byte, ok bool) {
	if len(data) == 0 {
		return 0, 0, nil, false
	}
	first, rest = data[0], data[1:]
	size := first & 0x1f
	if size < 24 {
		return first, uint64(size), rest, true
	}
	width := 1 << (size - 24)
	if size > 27 || len(rest) < width {
		return 0, 0, nil, false
	}
	for _, b := range rest[:width] {
		n = n<<8 | uint64(b)
	}
	return first, n, rest[width:], true
}

// read sets the fields of v, and reports whether data was just what append writes.
func (r *record) read(data []byte, v reflect.Value) bool {
	data, ok := bytes.CutPrefix(data, r.head)
	for i := 0; ok && i < len(r.fields); i++ {
		f := &r.fields[i]
		if data, ok = bytes.CutPrefix(data, f.key); !ok {
			return false
		}
		var first byte
		var n uint64
		if first, n, data, ok = cutHead(data); !ok {
			return false
		}
		switch field, major := v.Field(i), first&0xe0; {
		case f.kind == reflect.String && major == cborText && n <= uint64(len(data)):
			field.SetString(string(data[:n]))
			data = data[n:]
		case f.kind == reflect.Bool && (first == cborFalse || first == cborTrue):
			field.SetBool(first == cborTrue)
		case f.kind == reflect.Float32 && first == cborFloat32:
			field.SetFloat(float64(math.Float32frombits(uint32(n))))
		case f.kind == reflect.Float64 && first == cborFloat64:
			field.SetFloat(math.Float64frombits(n))
		case field.CanUint() && major == cborUnsigned && !field.OverflowUint(n):
			field.SetUint(n)
		case field.CanInt() && major <= cborNegative && n <= math.MaxInt64 && !field.OverflowInt(int64(n)):
			if major == cborNegative {
				n = ^n
			}
			field.SetInt(int64(n))
		default:
			return false
		}
	}
	return ok && len(data) == 0
}

// textSize returns the bytes of the strings of a record, or of one that msg points
// to. Each Send asks, and through reflection that took a twelfth of the call.
func (r *record) textSize(msg any) (size int) {
	// An interface holds a struct with a string as a pointer to it, in its second word.
	fields := (*[2]unsafe.Pointer)(unsafe.Pointer(&msg))[1] //nolint:gosec // see above
	for _, offset := range r.strings {
		size += len(*(*string)(unsafe.Add(fields, offset))) //nolint:gosec // likewise
	}
	return size
}
