package codec

import (
	"cmp"
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// This file mirrors the rules by which the CBOR library treats fields and
// methods, wherever those would lose data without a word.

// tagOf returns the tag that the library reads.
func tagOf(f reflect.StructField) string { return cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json")) }

// encoded reports whether the library writes f, or the fields that it promotes.
func encoded(f reflect.StructField) bool {
	return (f.IsExported() || f.Anonymous && pointee(f.Type).Kind() == reflect.Struct) && tagOf(f) != "-"
}

// visible reports whether reflection can set f, or the fields that it promotes.
func visible(f reflect.StructField) bool {
	return f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// checkKeys refuses a struct of which the library would drop a field because it
// has another's key. taken maps each key, and each embedded type, to its field.
func checkKeys(t reflect.Type, path string, taken map[any]string) error {
	for f := range t.Fields() {
		if !encoded(f) {
			continue
		}
		at, inner := join(path, f.Name), pointee(f.Type)
		name, _, _ := strings.Cut(tagOf(f), ",")
		promotes := f.Anonymous && name == "" && inner.Kind() == reflect.Struct
		var key any = cmp.Or(name, f.Name)
		if promotes {
			key = inner
		}
		if other, ok := taken[key]; ok && (!promotes || inner.NumField() > 0) {
			return fmt.Errorf("fields %s and %s have one name, so one would be lost: rename one, or give it a `cbor` tag", other, at)
		}
		if taken[key] = at; !promotes {
			continue
		}
		if encodesItself(inner) {
			return errEmbedded(at)
		}
		if err := checkKeys(inner, at, taken); err != nil {
			return err
		}
	}
	return nil
}

func join(path, field string) string { return strings.TrimPrefix(path+"."+field, ".") }

func errEmbedded(field string) error {
	return fmt.Errorf("field %s is embedded and encodes itself, so fields would be lost: give it a name", field)
}

// marshalerOf returns the interface by which the library would write a t, if
// any, and the one that it then needs to read it.
func marshalerOf(t reflect.Type) (write, read reflect.Type) {
	switch p := reflect.PointerTo(t); {
	case p.Implements(reflect.TypeFor[cbor.Marshaler]()):
		return reflect.TypeFor[cbor.Marshaler](), reflect.TypeFor[cbor.Unmarshaler]()
	case p.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()):
		return reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler]()
	}
	return nil, nil
}

var timeType = reflect.TypeFor[time.Time]()

func encodesItself(t reflect.Type) bool {
	write, _ := marshalerOf(t)
	return write != nil || t == reflect.TypeFor[big.Int]()
}

// checkMarshaler refuses a type that writes itself and cannot read itself, or
// that may only have its methods from one of several fields.
func checkMarshaler(t reflect.Type, path string) error {
	write, read := marshalerOf(t)
	if write == nil {
		return nil
	}
	if !reflect.PointerTo(t).Implements(read) {
		return fmt.Errorf("type %s has %s but not %s", t, write.Method(0).Name, read.Method(0).Name)
	}
	if t.Kind() != reflect.Struct || t.NumField() == 1 {
		return nil
	}
	for f := range t.Fields() {
		if inner, _ := marshalerOf(pointee(f.Type)); f.Anonymous && inner == write {
			return errEmbedded(join(path, f.Name))
		}
	}
	return nil
}
