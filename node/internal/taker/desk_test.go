package taker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/hosting"
)

func TestABatchStartsNoTakerAtItsLastMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		types, err := codec.NewRegistry()
		if err != nil {
			t.Fatal(err)
		}
		// After the first letter, five more leave 50 ms of the batch's second.
		d := Desk{Load: new(Load), Types: types, Pin: func(_ string, taker *Taker) error {
			time.Sleep(190 * time.Millisecond)
			taker.deliver(delivery{letter: &hosting.Letter{Type: "parcel", More: true}})
			return nil
		}}
		if batch, err := d.Take(t.Context(), "jobs", 100, time.Minute, time.Hour); err != nil || len(batch) != 6 {
			t.Errorf("took %d, with error %v", len(batch), err)
		}
	})
}
