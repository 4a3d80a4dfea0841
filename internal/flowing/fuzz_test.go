package flowing_test

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

func newSite(t testing.TB) *flowing.Site {
	types, err := codec.NewRegistry()
	if err != nil {
		t.Fatal(err)
	}
	return &flowing.Site{Node: "a", Logger: slog.New(slog.DiscardHandler), Types: types, MessageLimit: func() int64 { return 1 << 20 }}
}

var moves = []flowing.Step{
	func(r *flowing.Run) error { return r.Reply(1, flowing.Options{}) },
	func(r *flowing.Run) error { return r.Request("e", 1, flowing.Options{}) },
	func(r *flowing.Run) error { return r.GoTo("e", 1, flowing.Options{State: 1}) },
	func(r *flowing.Run) error { return r.NextDirect(1) },
	func(r *flowing.Run) error { return r.Ask("agent", 1, time.Second, flowing.Options{}) },
	func(r *flowing.Run) error { return r.Scatter(time.Second, []flowing.Part{{To: "e", Message: 1}}) },
	func(r *flowing.Run) error {
		return r.Starter().Start(r.Context, flowing.Initiation{Trace: strings.Repeat("é", 128), To: &flowpb.Address{Name: "e"}, Message: 1})
	},
}

// Whatever is accepted can be run, and leads only to what is accepted in its turn.
func FuzzParseAndRun(f *testing.F) {
	site := newSite(f)
	for _, msg := range []any{1, struct{ A []string }{[]string{"x"}}, json.RawMessage(`{"A":[]}`), &flowpb.Hop{Id: 1}} {
		out, err := site.Begin(f.Context(), flowing.Initiation{
			From: "test", Trace: strings.Repeat("t", 256), To: &flowpb.Address{Name: "e"}, Message: msg,
			ReplyTo: &flowpb.Address{Name: "end"}, ReplyState: msg, Options: flowing.Options{State: msg, Properties: map[string]string{"p": "v"}},
		}, nil)
		if err != nil {
			f.Fatal(err)
		}
		data, _ := proto.Marshal(out.Envelope)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		in, err := flowing.Parse(data)
		if err != nil {
			return
		}
		flowing.Trail(in)
		for _, v := range []*flowpb.Value{in.GetMessage(), in.GetTo().GetState()} {
			_, _, _ = flowing.Decode(v, new(any)), flowing.Decode(v, new(struct{ A []string })), flowing.Decode(v, new(*flowpb.Hop))
			if text, err := flowing.JSON(v); err == nil && !json.Valid(text) {
				t.Errorf("a value is shown as %q", text)
			}
		}
		for i, move := range moves {
			r := &flowing.Run{Context: t.Context(), Site: site, In: in, Stages: 2, Steps: []flowing.Step{move, moves[0]}}
			if r.Do(move) != nil {
				continue
			}
			for _, out := range r.Outputs.All {
				if err := flowing.Check(out.Envelope); err != nil {
					t.Errorf("move %d made %v: %v", i, out.Envelope, err)
				}
			}
		}
	})
}
