package codec

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"
)

// shape is what an inspection of a plain Go type found.
type shape struct {
	flat    bool // a copy shares nothing that can change
	fixed   bool // flat, and without strings
	endless bool // its values can nest without end, or in a cycle
	opaque  bool // only encoding a value tells what of it arrives, and its size
	record  *record
}

// inspect checks that values of t come back whole from CBOR. Fields of type
// any come back as JSON's do, which is allowed only if loose is set.
func inspect(t reflect.Type, loose bool) (shape, error) {
	in := inspector{shape: shape{flat: true, fixed: true}, loose: loose, open: map[reflect.Type]bool{}}
	err := in.visit(t, "")
	in.fixed, in.record = in.fixed && in.flat, recordOf(t)
	return in.shape, err
}

type inspector struct {
	shape
	loose bool
	open  map[reflect.Type]bool // true while a type's visit lasts
}

func (in *inspector) visit(t reflect.Type, path string) error {
	if open, seen := in.open[t]; seen {
		in.endless = in.endless || open
		return nil
	}
	in.open[t] = true
	defer func() { in.open[t] = false }()

	switch kind := t.Kind(); {
	case t == timeType:
		return nil
	case encodesItself(t):
		in.flat, in.opaque = false, true
		return checkMarshaler(t, path)
	case isScalar(kind):
		return nil
	case kind == reflect.String:
		in.fixed = false
		return nil
	case kind == reflect.Array:
		return in.visit(t.Elem(), path)
	case kind == reflect.Slice, kind == reflect.Pointer:
		in.flat = false
		return in.visit(t.Elem(), path)
	case kind == reflect.Map:
		in.flat = false
		if err := in.visit(t.Key(), path); err != nil {
			return err
		}
		return in.visit(t.Elem(), path)
	case kind == reflect.Struct:
		return in.visitFields(t, path)
	case kind == reflect.Interface && t.NumMethod() == 0 && in.loose:
		in.flat, in.endless, in.opaque = false, true, true
		return nil
	case path == "":
		return fmt.Errorf("type %s cannot be encoded", t)
	}
	return fmt.Errorf("field %s holds a %s, which cannot be encoded", path, t)
}

func (in *inspector) visitFields(t reflect.Type, path string) error {
	generated := isGenerated(reflect.PointerTo(t))
	for f := range t.Fields() {
		at := join(path, f.Name)
		hidden, marked := !encoded(f), f.Tag.Get("rove") == "-" || f.Tag.Get("cbor") == "-"
		switch {
		case f.Name == "_":
		case hidden && (marked || generated):
			in.flat, in.opaque = false, true // so that it is left out on one node as it is across two
		case !visible(f) && !marked:
			return errUnexported(at)
		case hidden:
			return fmt.Errorf("field %s would be lost for its `json:\"-\"`: add `cbor:%q` to keep it, or `rove:\"-\"` to leave it out", at, f.Name)
		case marked:
			return fmt.Errorf("field %s is marked `rove:\"-\"` but would be encoded: unexport it, or add `cbor:\"-\"`", at)
		default:
			if err := in.visit(f.Type, at); err != nil {
				return err
			}
		}
	}
	return checkKeys(t, path, map[any]string{})
}

func errUnexported(field string) error {
	return fmt.Errorf("field %s is unexported and would be lost: export it, or mark it `rove:\"-\"`", field)
}

func isScalar(k reflect.Kind) bool {
	return k >= reflect.Bool && k <= reflect.Float64 && k != reflect.Uintptr
}

func isProto(t reflect.Type) bool { return t.Implements(reflect.TypeFor[proto.Message]()) }

// isGenerated reports whether t points at a protobuf message of its own, as
// opposed to a struct that embeds one.
func isGenerated(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct || !isProto(t) {
		return false
	}
	for f := range t.Elem().Fields() {
		if f.Anonymous {
			return false
		}
	}
	return true
}
