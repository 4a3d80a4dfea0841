package wire_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/linking"
	"github.com/rove-agents/rove/mts"
	format "github.com/rove-agents/rove/mts/link/internal/wire"
	"github.com/rove-agents/rove/mts/link/wire"
)

type inlet struct {
	mts.Inlet
	messages []any
	probes   int
	handled  uint64
}

func (in *inlet) Acknowledged(a mts.Ack) { in.handled = a.Handled }

func (in *inlet) Deliver(f *mts.Frame) {
	if len(f.Envelopes) == 0 {
		in.probes++
	}
	for _, e := range f.Envelopes {
		if e.Seq == uint64(len(in.messages)+1) {
			msg, _ := e.Payload.Value()
			in.messages = append(in.messages, msg)
		}
	}
}

func TestWhatIsEncodedArrives(t *testing.T) {
	types, _ := codec.NewRegistry()
	ch := &mts.Channel{From: "x", Incarnation: 1, To: "y"}
	f := &mts.Frame{Channel: ch, Receiver: 2, Low: 1, First: 1}
	probe := wire.EncodeFrame(f)
	var sent []any
	for i := range format.MaxMessages + 1 { // more than a reader takes in one frame
		p, _ := types.Pack(i, false)
		sent, f.Envelopes = append(sent, i), append(f.Envelopes, new(mts.Spares).Arrived(ch, uint64(i+1), &p, nil))
	}
	var in inlet
	for _, data := range [][]byte{probe, wire.EncodeFrame(f), wire.EncodeAck(mts.Ack{Channel: ch, Receiver: 2, Handled: 7})} {
		if err := wire.Decode(mts.Env{Joint: linking.New(types, nil)}, "a", data, &in); err != nil {
			t.Fatal(err)
		}
	}
	if in.probes != 1 || !slices.Equal(in.messages, sent) || in.handled != 7 {
		t.Errorf("%d probes, %d messages and an acknowledgement of %d arrived", in.probes, len(in.messages), in.handled)
	}
}

func TestAnotherVersionIsRefused(t *testing.T) {
	data := wire.EncodeAck(mts.Ack{Channel: &mts.Channel{From: "x", To: "y"}})
	data[len(data)-1]++
	if err := wire.Decode(mts.Env{}, "a", data, new(inlet)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer version gave %v", err)
	}
	if wire.Decode(mts.Env{}, "a", nil, new(inlet)) == nil {
		t.Error("no bytes were taken for an encoding")
	}
}
