package codec_test

import (
	"reflect"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/rove-agents/rove/internal/codec"
)

func stateOf(tb testing.TB, agent any) *codec.State {
	tb.Helper()
	s, err := codec.NewState(reflect.TypeOf(agent).Elem())
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

// moved restores the state of from into to, and returns to.
func moved[T any](t *testing.T, from any, to T) T {
	t.Helper()
	saved, err := stateOf(t, from).Save(from)
	if err == nil {
		err = stateOf(t, to).Restore(to, saved)
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

type ledger struct {
	point
	Base
	time.Time
	List   []int
	Table  map[string]int
	Hidden string   `json:"-"`
	Local  chan int `rove:"-"`
}

func TestStateReplacesTheFirstValues(t *testing.T) {
	local := make(chan int)
	from := &ledger{point{1, 2}, Base{"id"}, time.Unix(5, 0).UTC(), nil, map[string]int{"new": 1}, "kept", make(chan int)}
	got := moved(t, from, &ledger{List: []int{9}, Table: map[string]int{"old": 1}, Local: local})
	if from.Local = local; !reflect.DeepEqual(got, from) {
		t.Errorf("got %#v, want %#v", got, from)
	}
}

func TestFieldsComeAndGo(t *testing.T) {
	type before struct{ Gone, Kept int }
	type after struct{ Kept, Added int64 }
	if got := moved(t, &before{1, 2}, &after{Added: 3}); *got != (after{2, 3}) {
		t.Errorf("got %+v", got)
	}
	saved, _ := stateOf(t, &before{}).Save(&before{Kept: 300})
	narrow := new(struct{ Kept int8 })
	fails(t, stateOf(t, narrow).Restore(narrow, saved), nil, "field Kept")
}

func TestProtobufFieldsInState(t *testing.T) {
	type holder struct{ Full, Empty, Absent *structpb.Value }
	tree, _ := structpb.NewValue([]any{"one of", 1})
	got := moved(t, &holder{Full: tree, Empty: new(structpb.Value)}, &holder{Absent: tree})
	if !proto.Equal(got.Full, tree) || got.Empty == nil || got.Absent != nil {
		t.Errorf("got %+v", got)
	}
}

func TestStateThatCannotBeSaved(t *testing.T) {
	for _, c := range []struct {
		sample any
		want   string
	}{
		{0, "not a struct"},
		{shadowing{}, "two fields are named X"},
		{box[any]{}, "field V holds"},
		{box[[]*structpb.Value]{}, "field V.Kind holds"},
		{box[stamped]{}, "field V.Time is embedded"},
	} {
		_, err := codec.NewState(reflect.TypeOf(c.sample))
		fails(t, err, nil, c.want)
	}
	ring := new(chain)
	ring.Next = ring
	_, err := stateOf(t, ring).Save(ring)
	fails(t, err, nil, "field Next: it holds a cycle")
}
