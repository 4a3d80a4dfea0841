package codec

import (
	"bytes"
	"math"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
	"time"
)

type everyScalar struct {
	Bool     bool
	Int      int
	Int8     int8
	Int32    int32 `json:"renamed"`
	Uint16   uint16
	Uint64   uint64
	Float32  float32
	Float64  float64
	Text     string
	Duration time.Duration
}

var everyScalarRecord = recordOf(reflect.TypeFor[everyScalar]())

func scalarSamples() []everyScalar {
	samples := []everyScalar{
		{}, {Int: math.MinInt64, Int8: -128, Uint64: math.MaxUint64, Float64: math.Inf(-1), Text: "\xff"},
		{Int: 23, Int8: -24, Int32: 256, Uint16: 24, Uint64: 1 << 32, Duration: -25},
	}
	random := rand.New(rand.NewSource(1))
	for range 500 {
		v, _ := quick.Value(reflect.TypeFor[everyScalar](), random)
		samples = append(samples, v.Interface().(everyScalar))
	}
	return samples
}

func TestARecordIsWrittenAsTheLibraryWritesIt(t *testing.T) {
	for _, want := range scalarSamples() {
		data := everyScalarRecord.append(nil, reflect.ValueOf(want))
		if library, _ := encMode.Marshal(want); !bytes.Equal(data, library) {
			t.Fatalf("%+v:\n%x, and the library writes\n%x", want, data, library)
		}
		var got everyScalar
		if !everyScalarRecord.read(data, reflect.ValueOf(&got).Elem()) || got != want {
			t.Fatalf("read %+v, want %+v", got, want)
		}
	}
}

func FuzzARecordIsReadAsTheLibraryReadsIt(f *testing.F) {
	for _, sample := range scalarSamples()[:5] {
		f.Add(everyScalarRecord.append(nil, reflect.ValueOf(sample)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want everyScalar
		if !everyScalarRecord.read(data, reflect.ValueOf(&got).Elem()) {
			return
		}
		err := decMode.Unmarshal(data, &want)
		if a, b := everyScalarRecord.append(nil, reflect.ValueOf(got)), everyScalarRecord.append(nil, reflect.ValueOf(want)); err != nil || !bytes.Equal(a, b) {
			t.Errorf("read %+v, and the library reads %+v (%v)", got, want, err)
		}
	})
}
