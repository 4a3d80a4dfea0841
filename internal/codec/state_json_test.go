package codec_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/rove-agents/rove/internal/codec"
)

type awkward struct {
	Text    string
	Floats  []float64
	Small   float32
	ByPoint map[point]bool
	ByInt   map[int]string
	Huge    uint64
	Big     big.Int
	Raw     []byte
	When    time.Time
	Wait    *durationpb.Duration
	Absent  *durationpb.Duration
	Local   chan int `rove:"-"`
}

func newAwkward() *awkward {
	return &awkward{
		Text: "<a>", Floats: []float64{1.5, math.NaN(), math.Inf(-1)}, Small: 0.1, ByPoint: map[point]bool{{1, 2}: true},
		ByInt: map[int]string{2: "b", 1: "a"}, Huge: math.MaxUint64, Big: *new(big.Int).Lsh(big.NewInt(-1), 70),
		Raw: []byte{1}, When: time.Unix(5, 0).UTC(), Wait: durationpb.New(time.Second),
	}
}

type verbatim struct{ data []byte }

func (v *verbatim) Snapshot() ([]byte, error)  { return v.data, nil }
func (v *verbatim) Restore(state []byte) error { v.data = state; return nil }

func TestStateAsJSON(t *testing.T) {
	for _, c := range []struct {
		agent any
		want  string
	}{
		{&struct{}{}, `{}`},
		{&point{1, -2}, `{"X":1,"Y":-2}`},
		{newAwkward(), `{"Text":"<a>","Floats":[1.5,"NaN","-Inf"],"Small":0.1,"ByPoint":{"{\"X\": 1, \"Y\": 2}":true},` +
			`"ByInt":{"1":"a","2":"b"},"Huge":18446744073709551615,"Big":-1180591620717411303424,"Raw":"AQ==",` +
			`"When":"1970-01-01T00:00:05Z","Wait":"1s","Absent":null}`},
		{&verbatim{[]byte("{ \"a\": 1 }\n")}, `{"a":1}`},
		{&verbatim{[]byte("a b")}, `{"snapshot":"a b"}`},
		{&verbatim{[]byte{0xff}}, `{"snapshot_base64":"/w=="}`},
		{&verbatim{}, `{"snapshot":""}`},
	} {
		state := stateOf(t, c.agent)
		if got, err := state.JSON(c.agent); string(got) != c.want {
			t.Errorf("with its type: got %s, %v\nwant %s", got, err, c.want)
		}
		saved, _ := state.Save(c.agent)
		if got, err := codec.StateJSON(saved); string(got) != c.want {
			t.Errorf("without its type: got %s, %v\nwant %s", got, err, c.want)
		}
	}
	typed := &struct{ At netip.Addr }{netip.IPv6Loopback()}
	if got, err := stateOf(t, typed).JSON(typed); string(got) != `{"At":"::1"}` {
		t.Errorf("got %s, %v", got, err)
	}
	ring := new(chain)
	ring.Next = ring
	_, err := stateOf(t, ring).JSON(ring)
	fails(t, err, nil, "field Next: it holds a cycle")
}

type tables struct {
	Plain map[string]int
	Proto *structpb.Struct
}

func newTables(n int) *tables {
	v := &tables{map[string]int{}, &structpb.Struct{Fields: map[string]*structpb.Value{}}}
	for i := range n {
		v.Plain[strconv.Itoa(i)], v.Proto.Fields[strconv.Itoa(i)] = i, structpb.NewNullValue()
	}
	return v
}

func TestEqualStatesHaveEqualBytes(t *testing.T) {
	state := stateOf(t, new(tables))
	a, _ := state.Save(newTables(100))
	if b, err := state.Save(newTables(100)); err != nil || !bytes.Equal(a, b) {
		t.Errorf("they differ: %v", err)
	}
}

func TestDamagedStates(t *testing.T) {
	p := new(point)
	for saved, want := range map[string]string{
		"": "damaged", "R\x01f": "damaged", "R\x01x\x00\xa0": "damaged", "R\x01f\x00": "damaged", "R\x01f\x00\xf6": "damaged",
		"R\x01f\x00\xa1": "damaged", "R\x02f\x00\xa0": "format 2", "R\x01f\x07\xa0": "version 7", "R\x01s\x00": "Snapshot",
	} {
		fails(t, stateOf(t, p).Restore(p, []byte(saved)), nil, want)
	}
}

func FuzzSavedState(f *testing.F) {
	for _, agent := range []any{newAwkward(), newTables(2), &point{}, &verbatim{[]byte("[1]")}} {
		saved, _ := stateOf(f, agent).Save(agent)
		f.Add(saved)
	}
	f.Add([]byte("R\x01f\x00\xbf\x61a\x9f\xf9\x7e\x00\xff\xff"))
	state := stateOf(f, new(awkward))
	state.SetVersion(1, func(_ any, _ int, old codec.Saved) error { return old.Decode(new(tables)) })
	f.Fuzz(func(t *testing.T, saved []byte) {
		if text, err := codec.StateJSON(saved); err == nil && !json.Valid(text) {
			t.Errorf("not JSON: %s", text)
		}
		if agent := new(awkward); state.Restore(agent, saved) == nil {
			if text, err := state.JSON(agent); err != nil || !json.Valid(text) {
				t.Errorf("restored, and then shown as %s, %v", text, err)
			}
		}
	})
}

func BenchmarkSave(b *testing.B) {
	for name, agent := range map[string]any{
		"flat": &point{1, 2}, "mixed": newAwkward(), "map of 1000": &box[map[string]int]{newTables(1000).Plain},
	} {
		b.Run(name, func(b *testing.B) {
			state := stateOf(b, agent)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := state.Save(agent); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
