package params_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/params"
)

type Base struct{ Inherited, Text string }

type hidden struct{ Promoted int }

type target struct {
	*Base
	hidden
	Text    string
	URL     string
	Url     string //nolint:revive // it must differ from URL in case alone
	Tagged  int    `json:"max_size,omitempty"`
	Skipped int    `rove:"-"`
	Omitted int    `json:"-"`
	Small   int8
	Big     int64
	Huge    uint64
	Ratio   float32
	On      bool
	Every   time.Duration
	Waits   map[string][]time.Duration
	ByID    map[int]string
	ByAddr  map[netip.Addr]bool
	Pair    [2]int
	Bytes   []byte
	Addr    netip.Addr
	When    *time.Time
	Raw     json.RawMessage
	Any     any
	Next    *target
	Done    chan int
}

func TestApply(t *testing.T) {
	addr, when := netip.MustParseAddr("10.0.0.1"), time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)
	for input, want := range map[string]target{
		``:                                        {},
		` null `:                                  {},
		`{"text": 1.10}`:                          {Text: "1.10"},
		`{"Url": "b", "URL": "a"}`:                {URL: "a", Url: "b"},
		`{"MAX_SIZE": "010"}`:                     {Tagged: 10},
		`{"Inherited": "x", "Promoted": 1e3}`:     {Base: &Base{Inherited: "x"}, hidden: hidden{1000}},
		`{"Small": "-0x80", "On": "Yes"}`:         {Small: -128, On: true},
		`{"Big": 9007199254740993}`:               {Big: 9007199254740993},
		`{"Huge": 18446744073709551615}`:          {Huge: math.MaxUint64},
		`{"Ratio": "-.inf", "Every": "1h 2m"}`:    {Ratio: float32(math.Inf(-1)), Every: 62 * time.Minute},
		`{"Waits": {"A.b": ["5ms", 0]}}`:          {Waits: map[string][]time.Duration{"A.b": {5 * time.Millisecond, 0}}},
		`{"ByID": {"7": "x"}, "Pair": [1, 2]}`:    {ByID: map[int]string{7: "x"}, Pair: [2]int{1, 2}},
		`{"ByAddr": {"10.0.0.1": true}}`:          {ByAddr: map[netip.Addr]bool{addr: true}},
		`{"Bytes": "aGk=", "Addr": "10.0.0.1"}`:   {Bytes: []byte("hi"), Addr: addr},
		`{"Bytes": [1], "Raw": {"a": 1}}`:         {Bytes: []byte{1}, Raw: []byte(`{"a": 1}`)},
		`{"When": "2024-01-02T03:04:05Z"}`:        {When: &when},
		`{"Any": {"K": [9007199254740993, 1.5]}}`: {Any: map[string]any{"K": []any{int64(9007199254740993), 1.5}}},
		`{"Next": {"Next": null, "On": true}}`:    {Next: &target{On: true}},
	} {
		var got target
		if err := params.Apply([]byte(input), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v, error %v\nwant %+v", input, got, err, want)
		}
	}
}

func TestUnnamedFieldsKeepTheirValues(t *testing.T) {
	got := target{Text: "kept", Small: 1, ByID: map[int]string{1: "kept"}, Bytes: []byte{1, 2}}
	err := params.Apply([]byte(`{"Small": null, "ByID": {"2": "new"}, "Bytes": [3]}`), &got)
	want := target{Text: "kept", Small: 1, ByID: map[int]string{1: "kept", 2: "new"}, Bytes: []byte{3}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, error %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for input, want := range map[string]string{
		`[1]`:                          "found a list; write a map",
		`{"Text": `:                    "not valid JSON",
		`{"Skipped": 1}`:               "Skipped: no such field",
		`{"Omitted": 1}`:               "Omitted: no such field",
		`{"Tagged": 1}`:                "Tagged: no such field",
		`{"On": true, "on": false}`:    `on: already given as "On"`,
		`{"Small": 128}`:               "Small: 128 is out of range; write a number from -128 to 127",
		`{"Huge": -1}`:                 "Huge: -1 is out of range; write a number from 0 to 18446744073709551615",
		`{"Big": 1.5}`:                 `Big: "1.5" is not a whole number`,
		`{"Big": 1e999999999}`:         `Big: "1e999999999" is not a whole number`,
		`{"Ratio": 1e39}`:              "Ratio: 1e39 is out of range",
		`{"Ratio": "1,5"}`:             `Ratio: "1,5" is not a number`,
		`{"Every": "30"}`:              "Every: the duration 30 has no unit",
		`{"Every": "1 5s"}`:            `Every: "1 5s" is not a duration`,
		`{"Waits": {"k": ["1s", 2]}}`:  "Waits.k.1: the duration 2 has no unit",
		`{"ByID": {"x": ""}}`:          `ByID.x: "x" is not a whole number`,
		`{"ByID": {"1": "", "1": ""}}`: "ByID.1: the key is given twice",
		`{"Pair": [1]}`:                "Pair: the list has 1 values; write exactly 2",
		`{"Bytes": "!"}`:               "Bytes: the text is not base64",
		`{"Addr": "x"}`:                "Addr: ParseAddr",
		`{"Next": 5}`:                  `Next: found "5"; write a map`,
		`{"Done": 1}`:                  "Done: a value of type chan int cannot be given",

		strings.Repeat(`{"Next":`, 70) + "{}" + strings.Repeat("}", 70): "Next.Next",
	} {
		faults, _ := errors.AsType[params.Faults](params.Apply([]byte(input), new(target)))
		if len(faults) != 1 || !strings.HasPrefix(faults.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", input, faults, want)
		}
	}
	if err := params.Apply([]byte(`{}`), target{}); err == nil {
		t.Error("a struct passed by value was accepted")
	}
}

func ExampleApply() {
	var ping struct {
		Targets []string
		Delay   time.Duration
	}
	fmt.Println(params.Apply([]byte(`{"targets": ["a"], "delay": "5ms"}`), &ping), ping)
	fmt.Println(params.Apply([]byte(`{"target": ["a"], "delay": 30}`), &ping))
	// Output:
	// <nil> {[a] 5ms}
	// target: no such field; did you mean "Targets"?
	// delay: the duration 30 has no unit; write 30s for seconds or 30ms for milliseconds
}
