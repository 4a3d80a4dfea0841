package codec

import (
	"bytes"
	"fmt"
	"math"
	"reflect"

	"github.com/fxamacker/cbor/v2"

	"github.com/rove-agents/rove/internal/fault"
)

// maxDepth is how deeply a plain Go value may nest.
const maxDepth = 10_000

var (
	encMode = must(cbor.EncOptions{
		Time: cbor.TimeRFC3339Nano, NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone,
	}.UserBufferEncMode())
	decMode = must(cbor.DecOptions{
		MaxNestedLevels: maxDepth + 2, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
		UTF8: cbor.UTF8DecodeInvalid, IntDec: cbor.IntDecConvertSignedOrBigInt,
		DefaultMapType: reflect.TypeFor[map[string]any](), FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
	}.DecMode())
)

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}

func (s *shape) encode(buf []byte, v any) ([]byte, error) {
	if s.record != nil {
		return s.record.append(buf, reflect.Indirect(reflect.ValueOf(v))), nil
	}
	if err := s.checkDepth(v); err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(buf)
	err := fault.Guard(func() error { return encMode.MarshalToBuffer(v, out) })
	return out.Bytes(), err
}

// decode fills what p points at.
func (s *shape) decode(data []byte, p reflect.Value) error {
	if s.record != nil {
		if s.record.read(data, p.Elem()) {
			return nil
		}
		p.Elem().SetZero()
	}
	return fault.Guard(func() error { return decMode.Unmarshal(data, p.Interface()) })
}

// checkDepth refuses a cycle, on which the encoder would overflow its stack
// and end the process.
func (s *shape) checkDepth(v any) error {
	if s.endless && tooDeep(reflect.ValueOf(v), 2*maxDepth, maxDepth) {
		return fmt.Errorf("it holds a cycle, or nests more than %d levels deep", maxDepth)
	}
	return nil
}

// tooDeep counts pointers apart from levels, since they add no level to the encoding.
func tooDeep(v reflect.Value, pointers, levels int) bool {
	if pointers < 0 || levels < 0 {
		return true
	}
	deep := false
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return !v.IsNil() && tooDeep(v.Elem(), pointers-1, levels)
	case reflect.Struct:
		for i := 0; i < v.NumField() && !deep; i++ {
			deep = encoded(v.Type().Field(i)) && tooDeep(v.Field(i), pointers, levels-1)
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && !deep && !isScalar(v.Type().Elem().Kind()); i++ {
			deep = tooDeep(v.Index(i), pointers, levels-1)
		}
	case reflect.Map:
		for it := v.MapRange(); !deep && it.Next(); {
			deep = tooDeep(it.Key(), pointers, levels-1) || tooDeep(it.Value(), pointers, levels-1)
		}
	default:
	}
	return deep
}
