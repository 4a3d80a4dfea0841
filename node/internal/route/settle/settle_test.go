package settle

import (
	"errors"
	"reflect"
	"testing"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

type fates map[hosting.Ticket]error

func (f fates) Settle(t hosting.Ticket, err error) { f[t] = err }

func TestInputsWaitForAllTheirOutputsAcrossASnapshot(t *testing.T) {
	x, y := hosting.Ticket{Sender: 1, Number: 1}, hosting.Ticket{Sender: 2, Number: 1}
	settled := fates{}
	var before, b Book[string]
	before.Open(x)
	before.Sent("a", 1, "of x", x)
	before.Sent("b", 1, "of both", x, y)
	before.Outcome(settled, "a", 1, fault.Expired.New("late"))
	before.Close(settled, x, errors.New("second"))
	if len(settled) != 0 || before.Outstanding("a") != 0 || before.Outstanding("b") != 1 {
		t.Fatalf("settled %v, and has %+v", settled, before)
	}

	state, err := codec.NewState(reflect.TypeFor[Book[string]]())
	if err != nil {
		t.Fatal(err)
	}
	saved, err := state.Save(&before)
	if err = errors.Join(err, state.Restore(&b, saved)); err != nil {
		t.Fatal(err)
	}

	if note, _ := b.Outcome(settled, "b", 1, nil); note != "of both" {
		t.Errorf("the note is %q", note)
	}
	if len(settled) != 2 || !errors.Is(settled[x], fault.Expired) || settled[x].Error() != "late" || settled[y] != nil {
		t.Errorf("settled %v", settled)
	}
	if _, again := b.Outcome(settled, "b", 1, nil); again || len(b.Inputs)+len(b.Outputs) != 0 {
		t.Errorf("left %+v", b)
	}
}
