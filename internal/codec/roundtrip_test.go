package codec_test

import (
	"math"
	"math/big"
	"math/rand"
	"net/netip"
	"reflect"
	"testing"
	"testing/quick"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/rove-agents/rove/internal/codec"
)

func registry(tb testing.TB, samples ...any) *codec.Registry {
	tb.Helper()
	r, err := codec.NewRegistry(samples...)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

// travel returns msg as it arrives on the sender's node, and on another.
func travel(t *testing.T, r *codec.Registry, msg any, shared bool) (local, remote any) {
	t.Helper()
	p, err := r.Pack(msg, shared)
	if err != nil {
		t.Fatal(err)
	}
	if local, err = p.Value(); err != nil {
		t.Fatal(err)
	}
	sent, data := p.Encode(new([]byte))
	arrived := codec.Encoded(r.ByName(sent.Name), data)
	if remote, err = arrived.Value(); err != nil {
		t.Fatal(err)
	}
	return local, remote
}

func arrivesAs(t *testing.T, r *codec.Registry, msg, want any) {
	t.Helper()
	for _, shared := range []bool{false, true} {
		if local, remote := travel(t, r, msg, shared); !reflect.DeepEqual(local, want) || !reflect.DeepEqual(remote, want) {
			t.Errorf("shared=%v: %#v arrived as %#v on one node and as %#v on another", shared, want, local, remote)
		}
	}
}

type (
	box[T any] struct{ V T }
	point      struct{ X, Y int }
	Base       struct{ ID string }
	level      uint8
	embedding  struct {
		point
		*Base
		Name string `json:"name"`
	}
	partial struct {
		Kept    int
		cache   *partial `rove:"-"`
		Skipped *partial `cbor:"-"`
		Secret  string   `cbor:"Secret" json:"-"`
	}
	chain struct {
		N    int
		Next *chain
	}
)

func TestShapesArriveWhole(t *testing.T) {
	huge, _ := new(big.Int).SetString("-123456789012345678901234567890", 10)
	for _, msg := range []any{
		box[[]int]{}, box[[]int]{[]int{}}, box[[]byte]{}, box[[]byte]{[]byte{}}, box[[][]string]{[][]string{nil, {}, {""}}},
		box[map[string]int]{}, box[map[string]int]{map[string]int{}}, box[*int]{}, box[*int]{new(0)}, box[*point]{&point{}},
		box[string]{"\xff\x00é"}, box[map[string]bool]{map[string]bool{"\xc3": true, "": false}},
		box[map[int]string]{map[int]string{-1: "a"}}, box[map[point]bool]{map[point]bool{{1, 2}: true}},
		box[map[[2]byte]float32]{map[[2]byte]float32{{1, 2}: 0.1}}, box[map[bool]struct{}]{map[bool]struct{}{true: {}}},
		box[int64]{math.MinInt64}, box[uint64]{math.MaxUint64}, box[*big.Int]{huge}, box[big.Int]{*big.NewInt(7)},
		box[[3]level]{[3]level{1, 2, 255}}, box[[]level]{[]level{1}}, box[time.Duration]{-1}, level(3),
		box[time.Time]{}, box[time.Time]{time.Date(9999, 12, 31, 23, 59, 59, 999_999_999, time.UTC)},
		box[netip.Addr]{netip.MustParseAddr("::1")},
		embedding{point{1, 2}, &Base{"id"}, "name"}, embedding{}, chain{1, &chain{2, nil}}, &point{1, 2},
	} {
		arrivesAs(t, registry(t, msg), msg, msg)
	}
}

func TestFloatsKeepTheirBits(t *testing.T) {
	r := registry(t)
	for _, f := range []float64{math.NaN(), math.Inf(1), math.Copysign(0, -1), math.SmallestNonzeroFloat64, math.MaxFloat64, 0.1} {
		_, remote := travel(t, r, f, false)
		if got, _ := remote.(float64); math.Float64bits(got) != math.Float64bits(f) {
			t.Errorf("%v arrived as %v", f, remote)
		}
	}
}

func TestTimeKeepsItsInstantAndOffset(t *testing.T) {
	sent := time.Date(2031, 5, 6, 7, 8, 9, 10, time.FixedZone("Kathmandu", 5*3600+45*60))
	_, remote := travel(t, registry(t), sent, false)
	if got, _ := remote.(time.Time); got.Format(time.RFC3339Nano) != sent.Format(time.RFC3339Nano) {
		t.Errorf("%v arrived as %v", sent, remote)
	}
}

func TestMarkedFieldsStayBehindEvenInACycle(t *testing.T) {
	msg := &partial{Kept: 1, Secret: "s"}
	msg.cache, msg.Skipped = msg, msg
	r := registry(t, msg)
	arrivesAs(t, r, msg, &partial{Kept: 1, Secret: "s"})
	if p, _ := r.Pack(msg, true); p.Size() > 100 {
		t.Errorf("it counts for %d bytes", p.Size())
	}
}

func TestFieldsOfTypeAnyArriveAlikeEverywhere(t *testing.T) {
	msg := box[any]{[]any{1, float32(0.5), point{1, 2}, []byte{1}, nil}}
	want := box[any]{[]any{int64(1), 0.5, map[string]any{"X": int64(1), "Y": int64(2)}, []byte{1}, nil}}
	arrivesAs(t, registry(t, msg), msg, want)
}

func TestProtobufArrivesWhole(t *testing.T) {
	tree, _ := structpb.NewValue(map[string]any{"a": []any{1, nil, "x"}})
	r := registry(t, box[[]*durationpb.Duration]{})
	for _, msg := range []proto.Message{tree, new(structpb.Struct), durationpb.New(time.Hour)} {
		local, remote := travel(t, r, msg, false)
		for _, got := range []any{local, remote} {
			if m, _ := got.(proto.Message); m == msg || !proto.Equal(m, msg) {
				t.Errorf("%v arrived as %v, or was not copied", msg, got)
			}
		}
	}
	_, remote := travel(t, r, box[[]*durationpb.Duration]{[]*durationpb.Duration{durationpb.New(1500 * time.Millisecond)}}, false)
	if got, _ := remote.(box[[]*durationpb.Duration]); got.V[0].AsDuration() != 1500*time.Millisecond {
		t.Errorf("a nested message arrived as %v", remote)
	}
}

// randomType builds a type of the sort that the registry must accept.
func randomType(rng *rand.Rand, depth int) reflect.Type {
	scalars := []any{false, 0, int8(0), uint16(0), uint64(0), byte(0), float32(0), 0.0, "", level(0)}
	scalar := reflect.TypeOf(scalars[rng.Intn(len(scalars))])
	if depth == 0 {
		return scalar
	}
	switch rng.Intn(6) {
	case 0:
		return reflect.SliceOf(randomType(rng, depth-1))
	case 1:
		return reflect.ArrayOf(rng.Intn(3), randomType(rng, depth-1))
	case 2:
		return reflect.MapOf(scalar, randomType(rng, depth-1))
	case 3:
		return reflect.PointerTo(randomStruct(rng, depth-1))
	case 4:
		return randomStruct(rng, depth-1)
	}
	return scalar
}

func randomStruct(rng *rand.Rand, depth int) reflect.Type {
	fields := make([]reflect.StructField, 1+rng.Intn(3))
	for i := range fields {
		fields[i] = reflect.StructField{Name: []string{"Ab", "AB", "C"}[i], Type: randomType(rng, depth)}
	}
	return reflect.StructOf(fields)
}

func TestRandomValuesOfRandomTypes(t *testing.T) {
	for seed := range int64(300) {
		rng := rand.New(rand.NewSource(seed))
		v, _ := quick.Value(randomStruct(rng, 2), rng)
		msg := v.Interface()
		arrivesAs(t, registry(t, codec.Named{Name: "random", Sample: msg}), msg, msg)

		from := reflect.New(v.Type())
		from.Elem().Set(v)
		if to := moved(t, from.Interface(), reflect.New(v.Type()).Interface()); !reflect.DeepEqual(to, from.Interface()) {
			t.Errorf("state %#v was restored as %#v", msg, to)
		}
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}
