package codec_test

import (
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
)

func TestFindByShortName(t *testing.T) {
	rival := codec.Named{Name: "other.point", Sample: Base{}}
	r := registry(t, point{}, rival, &chain{})
	for _, c := range []struct {
		name      string
		preferred []any
		want      string
	}{
		{"chain", nil, "codec_test.chain"},
		{"other.point", []any{point{}}, "other.point"},
		{"point", []any{rival}, "other.point"},
		{"point", []any{point{}, point{}}, "codec_test.point"},
		{"google.protobuf.Duration", nil, "google.protobuf.Duration"},
	} {
		if got, err := r.Find(c.name, c.preferred); err != nil || got.Name != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.name, got, err, c.want)
		}
	}
	_, err := r.Find("point", nil)
	fails(t, err, fault.Invalid, "codec_test.point or other.point")
	_, err = r.Find("chian", nil)
	fails(t, err, fault.UnknownType, `did you mean "chain"?`)
}

func TestJSON(t *testing.T) {
	r := registry(t, point{}, &chain{})
	for _, c := range []struct{ name, text, want string }{
		{"codec_test.point", ` {"x": 1}`, `{"X":1,"Y":0}`},
		{"codec_test.chain", "", `{"N":0,"Next":null}`},
		{"google.protobuf.Duration", `"1.5s"`, `"1.500s"`},
		{"google.protobuf.Struct", `{"a": 1, "b": 2}`, `{"a":1,"b":2}`},
	} {
		msg, err := r.ByName(c.name).FromJSON([]byte(c.text))
		if got, _ := codec.ToJSON(msg); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.text, got, err, c.want)
		}
	}
	for text, want := range map[string]string{`{"Z": 1}`: `"Z"`, `{} {}`: "more text", `{`: "EOF"} {
		_, err := r.ByName("codec_test.point").FromJSON([]byte(text))
		fails(t, err, fault.Invalid, want)
	}
}

func TestSizeCountsWhatAMessageHolds(t *testing.T) {
	type inner struct{ Text string }
	type outer struct{ inner }
	long := strings.Repeat("x", 10_000)
	for _, msg := range []any{
		long, outer{inner{long}}, box[[1]string]{[1]string{long}}, &box[[]string]{[]string{long}},
		map[string]string{"k": long}, []any{long}, structpb.NewStringValue(long),
	} {
		for _, shared := range []bool{false, true} {
			if p, err := registry(t, msg).Pack(msg, shared); err != nil || p.Size() < 10_000 || p.Size() > 10_200 {
				t.Errorf("a %T counts for %d bytes, %v", msg, p.Size(), err)
			}
		}
	}
}

func TestFlatValuesCostNoAllocation(t *testing.T) {
	r := registry(t, Base{})
	var msg any = Base{"flat"}
	size := 0
	allocations := testing.AllocsPerRun(100, func() {
		p, _ := r.Pack(msg, false)
		size = p.Size()
	})
	if allocations != 0 || size == 0 {
		t.Errorf("%v allocations for %d bytes", allocations, size)
	}
}

// FuzzDecode checks that no bytes make a decoder panic, and that a message which
// was read can be sent on.
func FuzzDecode(f *testing.F) {
	samples := []any{
		embedding{point{1, 2}, &Base{"id"}, "n"}, &chain{1, &chain{}}, map[string]any{"k": []any{1, "s", 0.5, []byte{1}}},
		box[map[point][]level]{map[point][]level{{}: {1}}}, box[map[any]int]{map[any]int{1: 2}},
		structpb.NewBoolValue(true), durationpb.New(5),
	}
	r := registry(f, samples...)
	var types []*codec.Type
	for i, sample := range samples {
		p, _ := r.Pack(sample, false)
		sent, data := p.Encode(new([]byte))
		types = append(types, sent)
		f.Add(uint8(i), data)
	}
	type everything struct {
		ledger
		Tree *structpb.Value
	}
	state := stateOf(f, new(everything))
	saved, _ := state.Save(&everything{ledger{List: []int{1}}, structpb.NewNullValue()})
	f.Add(uint8(0), saved)

	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		_ = state.Restore(new(everything), data)
		i := int(which) % len(types)
		p := codec.Encoded(types[i], data)
		msg, err := p.Value()
		if err != nil {
			fails(t, err, fault.Invalid, "cannot read")
			if strings.Contains(err.Error(), "panic: ") {
				t.Error(err)
			}
		} else if _, err := r.Pack(msg, false); err != nil || reflect.TypeOf(msg) != reflect.TypeOf(samples[i]) {
			t.Errorf("read a %T, and cannot send it on: %v", msg, err)
		}
	})
}
