package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/proto/linkpb"
)

var types, _ = codec.NewRegistry()

// transcript is an inlet that writes down what it is given, a line a message.
type transcript struct{ lines []string }

func (*transcript) Connected(string) {}

func (tr *transcript) Deliver(f *mts.Frame) {
	head := fmt.Sprintf("%s/%x→%s/%x", f.Channel.From, f.Channel.Incarnation, f.Channel.To, f.Receiver)
	if len(f.Envelopes) == 0 {
		tr.lines = append(tr.lines, fmt.Sprintf("%s probe %d %d", head, f.Low, f.First))
	}
	for _, e := range f.Envelopes {
		line := fmt.Sprintf("%s %d %+v", head, e.Seq, *e.Header())
		if !e.Withdrawn() {
			t, data := codec.Unseal(&e.Payload).Encode(new([]byte))
			line += fmt.Sprintf(" %s %x", t.Name, data)
		}
		tr.lines = append(tr.lines, line)
	}
}

func (tr *transcript) Acknowledged(a mts.Ack) {
	line := fmt.Sprintf("%s→%s/%x ack %d", a.Channel.From, a.Channel.To, a.Receiver, a.Handled)
	if a.Trouble != nil {
		line += fmt.Sprintf(" %+v", *a.Trouble)
	}
	tr.lines = append(tr.lines, line)
}

func frame(ch *mts.Channel, first uint64, messages ...any) *mts.Frame {
	f := &mts.Frame{Channel: ch, Receiver: 7, Low: 1, First: first}
	for i, msg := range messages {
		var p codec.Payload
		var h *mts.Header
		if msg != nil {
			p, _ = types.Pack(msg, false)
		}
		if _, ok := msg.(bool); ok {
			h = &mts.Header{Deadline: 5, Request: 6, ReplyTo: "r", Attributes: map[string]string{"k": "v"}}
		}
		f.Envelopes = append(f.Envelopes, new(mts.Spares).Arrived(ch, first+uint64(i), &p, h))
	}
	return f
}

// traffic returns the records of random frames and acknowledgements, and what they say.
func traffic(seed uint64, n int) (records [][]byte, said []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	samples := []any{1, 2, "text", true, nil, []byte("bytes"), 3.5, strings.Repeat("x", 3000), &linkpb.Opening{Nonce: []byte{1}}}
	channels, next := make([]*mts.Channel, 200), make([]uint64, 200)
	for i := range channels {
		channels[i] = &mts.Channel{From: fmt.Sprint("from", i), Incarnation: random.Uint64(), To: "кому"}
	}
	var e Encoder
	var want transcript
	for range n {
		i := random.IntN(1 + random.IntN(2)*199)
		switch random.IntN(20) {
		case 0:
			e.Reset()
		case 1, 2, 3:
			a := mts.Ack{Channel: channels[i], Receiver: random.Uint64(), Handled: next[i]}
			if random.IntN(2) == 0 {
				a.Trouble = &mts.Trouble{Failures: []mts.Failure{{First: 1, Last: 2, Err: fault.Stopped}}, Resend: 3, Moved: mts.Location{Node: "b", Epoch: 2}}
			}
			e.Ack(a)
			want.Acknowledged(a)
		default:
			messages := make([]any, random.IntN(4))
			for j := range messages {
				messages[j] = samples[random.IntN(len(samples))]
			}
			f := frame(channels[i], next[i]+1, messages...)
			next[i] += uint64(len(messages))
			e.Frame(f)
			want.Deliver(f)
		}
	}
	return split(e.Take(nil)), want.lines
}

func split(stream []byte) (records [][]byte) {
	for len(stream) > 0 {
		end := PrefixSize + int(binary.BigEndian.Uint32(stream))
		records, stream = append(records, stream[PrefixSize:end]), stream[end:]
	}
	return records
}

func decodeAll(t *testing.T, records [][]byte) []string {
	t.Helper()
	var got transcript
	d := NewDecoder("a", types, &got)
	for _, record := range records {
		if len(record) > MaxRecord {
			t.Fatalf("a record has %d bytes", len(record))
		}
		if err := d.Decode(record); err != nil {
			t.Fatal(err)
		}
	}
	return got.lines
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(10) {
		records, want := traffic(seed, 2000)
		if got := decodeAll(t, records); !slices.Equal(got, want) {
			t.Fatalf("seed %d: read %d lines that differ from the %d written", seed, len(got), len(want))
		}
	}
}

// The generated code writes all frames before all acknowledgements, so only
// their order may differ.
func TestTheFormatIsTheProtobufOne(t *testing.T) {
	records, want := traffic(1, 2000)
	for i, record := range records {
		var batch linkpb.Batch
		if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(record, &batch); err != nil {
			t.Fatal(err)
		}
		records[i], _ = proto.Marshal(&batch)
	}
	got := decodeAll(t, records)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the generated code reads %d lines that differ from the %d written", len(got), len(want))
	}
}

func TestSmallMessagesPassBetweenChunks(t *testing.T) {
	large := frame(&mts.Channel{From: "a", To: "b"}, 1, bytes.Repeat([]byte{9}, 3*MaxRecord))
	small := frame(&mts.Channel{From: "a", To: "c"}, 1, 5)
	var e Encoder
	e.Frame(small)
	batch := Whole(large)
	stream, offset := AppendChunk(nil, batch, 0, 128<<10)
	for stream = append(stream, e.Take(nil)...); offset < len(batch); {
		stream, offset = AppendChunk(stream, batch, offset, 128<<10)
	}
	var want transcript
	want.Deliver(small)
	want.Deliver(large)
	if got := decodeAll(t, split(stream)); !slices.Equal(got, want.lines) {
		t.Errorf("got %.80q", got)
	}
}

func TestAHugeLengthTakesNoMemory(t *testing.T) {
	record, _ := proto.Marshal(&linkpb.Batch{ChunkTotal: MaxChunked})
	chunk, _ := proto.Marshal(&linkpb.Batch{Chunk: []byte("abc")})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	decodeAll(t, [][]byte{record, chunk})
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("three bytes of a chunk took %d", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestBadBatchesAreRefused(t *testing.T) {
	channel := []*linkpb.Channel{{From: "a", To: "b"}}
	for cause, batch := range map[string]*linkpb.Batch{
		"channel 3 was never defined": {Frames: []*linkpb.Frame{{Channel: 3, Low: 1, First: 1}}},
		"type 2 was never defined":    {Channels: channel, Frames: []*linkpb.Frame{{Low: 1, First: 1, Messages: []*linkpb.Message{{Type: 2}}}}},
		"malformed":                   {Channels: channel, Frames: []*linkpb.Frame{{Low: 5, First: 1}}},
		"is not a name":               {Channels: []*linkpb.Channel{{From: strings.Repeat("a", 600), To: "b"}}},
		"over the limit":              {ChunkTotal: MaxChunked + 1},
		"beyond the length":           {Chunk: []byte("abc")},
	} {
		record, _ := proto.Marshal(batch)
		if err := NewDecoder("a", types, new(transcript)).Decode(record); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// checker is an inlet that fails a frame which the transport could not trust.
type checker struct {
	transcript
	t *testing.T
}

func (c *checker) Deliver(f *mts.Frame) {
	for i, e := range f.Envelopes {
		if e.Seq != f.First+uint64(i) || e.Seq < f.Low || e.Channel != f.Channel {
			c.t.Errorf("message %d of %+v is numbered %d", i, f, e.Seq)
		}
		if !e.Withdrawn() {
			_, _ = e.Payload.Value()
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(8) {
		records, _ := traffic(seed, 4)
		f.Add(slices.Concat(records...))
	}
	chunk, _ := AppendChunk(nil, Whole(frame(&mts.Channel{From: "a", To: "b"}, 1, 1, true)), 0, 128<<10)
	f.Add(chunk[PrefixSize:])
	f.Fuzz(func(t *testing.T, batch []byte) {
		d := NewDecoder("a", types, &checker{t: t})
		if d.Decode(batch) == nil {
			_ = d.Decode(batch) // with the tables that the first left
		}
	})
}
