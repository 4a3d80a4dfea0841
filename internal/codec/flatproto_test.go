package codec

import (
	"bytes"
	"math"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/proto/linkpb"
)

var flatSamples = []proto.Message{
	wrapperspb.Bool(true), wrapperspb.Int32(-1), wrapperspb.UInt32(math.MaxUint32), wrapperspb.Int64(math.MinInt64),
	wrapperspb.UInt64(1 << 63), wrapperspb.Float(float32(math.Inf(-1))), wrapperspb.Double(math.Copysign(0, -1)),
	wrapperspb.String("ü"), wrapperspb.Bytes([]byte{0, 255}), &timestamppb.Timestamp{Seconds: 1, Nanos: -2},
	&linkpb.Fault{Code: 300, Text: "x"}, &linkpb.Channel{Incarnation: 7, To: "b"}, &linkpb.Opening{Version: 1, Nonce: []byte{1}, Secret: true},
}

// FuzzFlatProto holds the direct path to what the library reads, refuses and writes.
func FuzzFlatProto(f *testing.F) {
	var types []*Type
	for _, sample := range flatSamples {
		t, err := newType(sample, "")
		if err != nil || t.flat == nil {
			f.Fatalf("%T does not take the direct path (%v)", sample, err)
		}
		data, _ := proto.Marshal(sample)
		f.Add(data)
		f.Add(data[:len(data)-1])
		f.Add(append(bytes.Repeat(data, 2), 0x78, 1)) // repeated, and with an unknown field
		types = append(types, t)
	}
	f.Add([]byte{0x0a, 1, 0xff}) // not UTF-8
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, typ := range types {
			want := typ.proto.New().Interface()
			refusal := proto.Unmarshal(data, want)
			got, err := typ.decode(data)
			if (err == nil) != (refusal == nil) {
				t.Fatalf("%s: reading %x gave %v, and the library %v", typ.Name, data, err, refusal)
			} else if err != nil {
				continue
			}
			written, err := typ.encode(make([]byte, 0, 8), got)
			if wanted, _ := proto.Marshal(want); err != nil || !bytes.Equal(written, wanted) || !proto.Equal(got.(proto.Message), want) {
				t.Fatalf("%s: %x came out as %x (%v), and from the library as %x", typ.Name, data, written, err, wanted)
			}
		}
	})
}

func TestOtherProtobufsAreLeftToTheLibrary(t *testing.T) {
	for _, sample := range []proto.Message{new(fieldmaskpb.FieldMask), new(structpb.Value), new(linkpb.Header), new(linkpb.Failure)} {
		if typ, err := newType(sample, ""); err != nil || typ.flat != nil {
			t.Errorf("%T takes the direct path (%v)", sample, err)
		}
	}
	typ, _ := newType(wrapperspb.String(""), "")
	if _, err := typ.encode(make([]byte, 0, 8), wrapperspb.String("\xff")); err == nil {
		t.Error("a string that is not UTF-8 was written")
	}
}

func TestEachReaderOfAPreparedPayloadGetsItsOwn(t *testing.T) {
	for _, sample := range flatSamples {
		typ, _ := newType(sample, "")
		data, _ := proto.Marshal(sample)
		var p Payload
		p.Set(new(Prepared(typ, data)))
		for range 2 {
			got, err := p.Value()
			if err != nil || !proto.Equal(got.(proto.Message), sample) {
				t.Fatalf("%s came out as %v (%v)", typ.Name, got, err)
			}
			if b, ok := got.(*wrapperspb.BytesValue); ok {
				b.Value[0]++
			}
			proto.Reset(got.(proto.Message))
		}
		sound := bytes.Clone(data)
		p.Clear()
		if p.Set(new(Encoded(typ, bytes.Repeat([]byte{7}, len(data))))); !bytes.Equal(data, sound) {
			t.Errorf("%s: the bytes that others share were used again", typ.Name)
		}
	}
}
