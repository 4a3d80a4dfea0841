package params_test

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"github.com/rove-agents/rove/internal/params"
)

type (
	Shared   struct{ Region, Name string }
	promoted struct{ Depth int }
	encoded  struct {
		*Shared
		promoted
		Name    string
		Total   int `json:"total_count"`
		Delay   time.Duration
		Wait    *time.Duration
		Backoff map[time.Duration][]time.Duration
		Flags   map[bool]float64
		Hosts   map[netip.Addr]uint64
		When    time.Time
		Huge    big.Int
		Raw     []byte
		Pair    [2]byte
		Loose   any
	}
)

func roundTrip[T any](t *testing.T, want T) {
	t.Helper()
	var got T
	text, err := params.Encode(want)
	if err == nil {
		err = params.Apply(text, &got)
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v became %s, and then %+v, %v", want, text, got, err)
	}
}

func TestApplyReadsWhatEncodeWrites(t *testing.T) {
	roundTrip(t, encoded{
		Shared: &Shared{Region: "eu"}, promoted: promoted{2}, Name: "<é>", Total: math.MinInt, Delay: 1500 * time.Microsecond,
		Wait: new(time.Minute), Backoff: map[time.Duration][]time.Duration{time.Second: {0, math.MaxInt64}},
		Flags: map[bool]float64{true: math.Inf(-1), false: 0.1}, Hosts: map[netip.Addr]uint64{netip.IPv6Loopback(): math.MaxUint64},
		When: time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), Huge: *new(big.Int).Lsh(big.NewInt(1), 100),
		Raw: []byte{0xff}, Pair: [2]byte{1, 2}, Loose: map[string]any{"a.B": []any{int64(1), nil, "x"}},
	})
	type random struct {
		A int8
		B []float32
		C map[int]*time.Duration
		D map[string][]uint64
		E *struct{ F float64 }
	}
	for seed := range int64(50) {
		v, _ := quick.Value(reflect.TypeFor[random](), rand.New(rand.NewSource(seed)))
		value, _ := reflect.TypeAssert[random](v)
		roundTrip(t, value)
	}
}

func TestEncodeLeavesOutWhatIsNotGiven(t *testing.T) {
	type sparse struct {
		*Shared
		Zero     int
		Optional int `json:",omitempty"`
		List     []int
		Local    int `rove:"-"`
		hidden   int
	}
	for _, c := range []struct {
		value any
		want  string
	}{{nil, ""}, {&sparse{Local: 1, hidden: 1}, `{"Zero":0}`}, {json.RawMessage(`{"a": 1}`), `{"a":1}`}} {
		if got, err := params.Encode(c.value); err != nil || string(got) != c.want {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
}

func TestEncodeRefusesWhatWouldNotComeBack(t *testing.T) {
	loop := map[string]any{}
	loop["a"], loop["b"] = loop, loop
	for want, value := range map[string]any{
		"cycle": loop, "UTF-8": Shared{Name: "\xff"}, "key": map[promoted]int{{}: 1}, "chan": map[string]any{"c": make(chan int)},
	} {
		if _, err := params.Encode(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
