package codec_test

import (
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
)

func fails(t *testing.T, err, class error, part string) {
	t.Helper()
	if err == nil || class != nil && !errors.Is(err, class) || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want %v with %q", err, class, part)
	}
}

type (
	shadowing struct {
		point
		X int
	}
	sameTag struct {
		A int `cbor:"B"`
		B int
	}
	stamped struct {
		time.Time
		Name string
	}
	amount struct {
		big.Int
		Unit string
	}
	Loop      struct{ *Loop }
	writeOnly struct{ N int }
	wrapper   struct {
		*durationpb.Duration
		Extra int
	}
	jsonHidden struct {
		A int `json:"-"`
	}
	markedOnly struct {
		A *markedOnly `rove:"-"`
	}
	hiddenLoop struct{ *hiddenLoop }
	touchy     struct{ Fail bool }
)

func (writeOnly) MarshalBinary() ([]byte, error) { return nil, nil }

func (v *touchy) MarshalBinary() ([]byte, error) {
	if v.Fail {
		panic("cannot write")
	}
	return nil, nil
}

func (*touchy) UnmarshalBinary([]byte) error { panic("cannot read") }

func TestTypesThatWouldLoseDataAreRefused(t *testing.T) {
	for _, c := range []struct {
		sample any
		want   string
	}{
		{shadowing{}, "fields point.X and X have one name"},
		{box[[]sameTag]{}, "fields V.A and V.B have one name"},
		{stamped{}, "field Time is embedded"},
		{amount{}, "field Int is embedded"},
		{Loop{}, "one name"},
		{hiddenLoop{}, "field hiddenLoop is unexported"},
		{writeOnly{}, "has MarshalBinary but not UnmarshalBinary"},
		{&wrapper{}, "embeds a protobuf message"},
		{wrapper{}, "embeds a protobuf message"},
		{durationpb.Duration{}, "list it as a pointer"},
		{jsonHidden{}, "field A would be lost"},
		{markedOnly{}, "field A is marked"},
		{box[error]{}, "field V holds a error"},
		{box[func()]{}, "field V holds"},
		{box[complex128]{}, "field V holds"},
		{box[map[chan int]int]{}, "field V holds"},
		{box[big.Float]{}, "field V.prec is unexported"},
		{make(chan int), "cannot be encoded"},
		{new(0), "both as a value and as a pointer"},
		{codec.Named{Sample: point{}}, "a wire name must be"},
		{box[box[box[box[box[box[box[box[box[box[box[box[point]]]]]]]]]]]]{}, "agent.Named"},
	} {
		_, err := codec.NewRegistry(c.sample)
		fails(t, err, nil, c.want)
	}
}

func TestMessagesThatCannotBeEncodedAreRefused(t *testing.T) {
	r := registry(t, &chain{}, touchy{})
	ring, list, table, marked, hidden := new(chain), make([]any, 1), map[string]any{}, new(markedOnly), new(hiddenLoop)
	ring.Next, list[0], table["self"], marked.A, hidden.hiddenLoop = ring, list, table, marked, hidden
	for _, shared := range []bool{false, true} {
		for _, msg := range []any{ring, list, table, []any{marked}, []any{hidden}} {
			_, err := r.Pack(msg, shared)
			fails(t, err, fault.Invalid, "cycle")
		}
		_, err := r.Pack([]any{make(chan int)}, shared)
		fails(t, err, fault.Invalid, "chan int")
		_, err = r.Pack(touchy{true}, shared)
		fails(t, err, fault.Invalid, "cannot write")
	}
	_, err := r.Pack(wrapperspb.String("\xff"), false)
	fails(t, err, fault.Invalid, "UTF-8")
	_, err = r.Pack(dynamicpb.NewMessage(new(durationpb.Duration).ProtoReflect().Descriptor()), false)
	fails(t, err, fault.Invalid, "dynamic")
	_, err = r.Pack(point{}, false)
	fails(t, err, fault.UnknownType, "codec_test.point")
}

func TestFailuresAfterTheSendFailOneMessage(t *testing.T) {
	r := registry(t, touchy{})
	for _, c := range []struct {
		msg  any
		want string
	}{{wrapperspb.String("\xff"), "cannot encode google.protobuf.StringValue"}, {touchy{}, "cannot read"}} {
		p, err := r.Pack(c.msg, true)
		if err != nil {
			t.Fatal(err)
		}
		sent, data := p.Encode(new([]byte))
		arrived := codec.Encoded(r.ByName(sent.Name), data)
		_, err = arrived.Value()
		fails(t, err, fault.Invalid, c.want)
	}
}

func TestWhatIsSentAtTheDepthLimitCanBeRead(t *testing.T) {
	r := registry(t, &chain{})
	var deep *chain
	for i := range 10_000 {
		deep = &chain{i, deep}
	}
	arrivesAs(t, r, deep, deep)
	moved(t, &box[*chain]{deep}, new(box[*chain]))
	_, err := r.Pack(&chain{0, deep}, false)
	fails(t, err, fault.Invalid, "10000 levels")
}

func TestUnsendableGoesBackAsItIs(t *testing.T) {
	for _, msg := range []any{point{1, 2}, nil} {
		p := codec.Unsendable(msg)
		if got, _ := p.Value(); got != msg || p.Sendable() || p.Size() != 0 {
			t.Errorf("%v came back as %v, sendable=%v", msg, got, p.Sendable())
		}
	}
}
